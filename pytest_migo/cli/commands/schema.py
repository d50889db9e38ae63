import json

import click


@click.command("schema")
def run_schema_command() -> None:
    """Print the JSON Schema of plans, for editors."""
    from pytest_migo.plan.schema import PlanFile

    click.echo(json.dumps(PlanFile.model_json_schema(), indent=2))
