from tests.support.environments import wheel_directory
from tests.support.fake_models import harness
from tests.support.file_server import file_server

__all__ = ["file_server", "harness", "wheel_directory"]
