"""Statistical tests. They take and return numbers and enums."""
