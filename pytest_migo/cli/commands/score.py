"""`migo score`."""

from pathlib import Path

import click

from pytest_migo.cli.shared import column_option, encoding_option, language_option

_MAX_PROBLEMS = 10


@click.command("score")
@click.argument("references", type=click.Path(path_type=Path))
@click.argument("transcripts", type=click.Path(path_type=Path))
@click.option("--normalizer", default="standard", help="standard, whisper, none, module:function.")
@language_option
@column_option
@encoding_option
@click.option(
    "--format",
    "references_format",
    metavar="NAME",
    help="The format of REFERENCES. Default: detected.",
)
@click.option(
    "--transcripts-format", metavar="NAME", help="The format of TRANSCRIPTS. Default: detected."
)
@click.option("--cer", is_flag=True, help="Also count character errors.")
@click.option(
    "--by", "group_columns", multiple=True, metavar="COLUMN", help="Group by speaker or any column."
)
@click.option("--keep-hesitations", is_flag=True, help="Score 'uh' and 'um' as words.")
@click.option("--alternatives", is_flag=True, help="Read { a / b / @ } in the references.")
@click.option("--json", "as_json", is_flag=True, help="Print the content of a results.json.")
def run_score_command(
    references: Path,
    transcripts: Path,
    normalizer: str,
    language: str,
    columns: dict[str, str],
    encoding: str,
    references_format: str | None,
    transcripts_format: str | None,
    cer: bool,
    group_columns: tuple[str, ...],
    keep_hesitations: bool,
    alternatives: bool,
    as_json: bool,
) -> None:
    """Score saved TRANSCRIPTS against REFERENCES.

    They are a manifest and saved output in any format that plans accept. For one recording, they
    are text or subtitle files, and TRANSCRIPTS can also be Whisper's JSON, TSV or CSV. The exit
    code is 1 if a case cannot be scored.
    """
    from pytest_migo.evaluation.file_scoring import score_files
    from pytest_migo.plan.plan import Rules
    from pytest_migo.reports.formatting import format_count, sanitize_line
    from pytest_migo.reports.tables import build_score_tables
    from pytest_migo.reports.terminal import render_table_lines

    results = score_files(
        references=references,
        transcripts=transcripts,
        rules=Rules(
            normalizer=normalizer,
            cer=cer,
            group_by=group_columns,
            keep_hesitations=keep_hesitations,
        ),
        language=language,
        columns=columns,
        encoding=encoding,
        references_format=references_format,
        transcripts_format=transcripts_format,
        alternatives=alternatives,
    )
    if as_json:
        from pytest_migo.results.files import dump_results

        click.echo(dump_results(results))
    else:
        click.echo(
            "\n\n".join(
                "\n".join(render_table_lines(table)) for table in build_score_tables(results)
            )
        )
    if unscored_cases := [case for case in results.runs[0].cases if case.status == "error"]:
        click.echo(f"\n{format_count(len(unscored_cases), 'case')} could not be scored:", err=True)
        for case in unscored_cases[:_MAX_PROBLEMS]:
            click.echo(sanitize_line(f"- {case.id}: {case.problem}"), err=True)
        raise click.exceptions.Exit(1)
