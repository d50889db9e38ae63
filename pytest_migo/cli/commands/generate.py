"""`migo generate`."""

import random
from pathlib import Path

import click
from click.core import ParameterSource

_EXTEND_PARAMETERS = {"count", "extend", "proxy", "cookies"}


@click.command("generate", context_settings={"show_default": True})
@click.argument("count", metavar="N", type=click.IntRange(min=1))
@click.option(
    "-o",
    "--outputDirectory",
    "output",
    type=click.Path(path_type=Path),
    default="testplans",
    help="The output directory, or the plan's path if it ends in .yaml.",
)
@click.option(
    "-l",
    "--relevanceLanguage",
    "relevanceLanguage",
    default="en",
    help="The language of the speech and subtitles.",
)
@click.option(
    "-c",
    "--videoCategoryId",
    "categories",
    multiple=True,
    help="A category's id or name, or `all`. Repeat it, or separate several with commas.",
)
@click.option("-t", "--topicId", "topicId", help="A Freebase topic, such as /m/04rlf.")
@click.option(
    "-r",
    "--regionCode",
    "regionCode",
    default="US",
    help="The region in which the videos must be available.",
)
@click.option(
    "-d",
    "--videoDuration",
    "videoDuration",
    type=click.Choice(["any", "short", "medium", "long"]),
    default="medium",
    help="Medium is 4 to 20 minutes.",
)
@click.option(
    "-lc",
    "--videoLicense",
    "videoLicense",
    type=click.Choice(["any", "creativeCommon", "youtube"]),
    default="creativeCommon",
)
@click.option("-q", "--queryTerm", "q", help="The search query. Default: the category's name.")
@click.option("-pt", "--pageToken", "page_token", help="The first page of results to request.")
@click.option(
    "--seed", type=int, help="The sampling seed. Default: random, and stored in the plan."
)
@click.option(
    "--extend",
    type=click.Path(path_type=Path),
    metavar="PLAN",
    help="Continue this plan's searches until each category has N videos.",
)
@click.option("--proxy", metavar="URL", help="A proxy for all requests.")
@click.option("--cookies", metavar="FILE", help="Cookies for YouTube, in Netscape's format.")
@click.pass_context
def run_generate_command(
    context: click.Context,
    /,
    count: int,
    output: Path,
    categories: tuple[str, ...],
    page_token: str | None,
    seed: int | None,
    extend: Path | None,
    proxy: str | None,
    cookies: str | None,
    **query: str | None,
) -> None:
    """Generate a plan of YouTube videos with human subtitles.

    N is the number of videos per category. YOUTUBE_API_KEY must hold a YouTube Data API key.
    """
    from pytest_migo.download.generator import PlanGenerator
    from pytest_migo.plan.plan import Download

    generator = PlanGenerator(
        count=count,
        download=Download(cookies=cookies, proxy=proxy),
        log=lambda line: click.echo(line, err=True),
    )
    if extend is None:
        parameters = {name: value for name, value in query.items() if value}
        seed = random.randrange(10**6) if seed is None else seed
        click.echo(
            generator.create_plan(output, categories, parameters, seed=seed, page_token=page_token)
        )
        return
    for name in context.params.keys() - _EXTEND_PARAMETERS:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(
                "--extend reads the search from the plan. Omit the search options."
            )
    click.echo(generator.extend_plan(extend))
