"""Validates and executes the examples in the README and the manual."""

import re
import shlex
import shutil
import subprocess
import sys
from itertools import dropwhile

import click
import pytest
import yaml

import pytest_migo
from pytest_migo import plugin
from pytest_migo.cli import main
from pytest_migo.plan.schema import validate_plan
from pytest_migo.plan.yaml_parser import parse_yaml
from tests.support.paths import REPOSITORY_ROOT
from tests.support.project import SENTENCE, add_errors

PAGES = sorted(
    [
        REPOSITORY_ROOT / "README.md",
        *REPOSITORY_ROOT.glob("docs/*.md"),
        *REPOSITORY_ROOT.glob("example_suites/*/*.md"),
    ]
)


def list_code_blocks(language, pages=PAGES):
    return [
        pytest.param(block, id=f"{page.relative_to(REPOSITORY_ROOT)}-{index}")
        for page in pages
        for index, block in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        )
    ]


def get_code_block(page, language, index=0):
    return list_code_blocks(language, [REPOSITORY_ROOT / page])[index].values[0]


@pytest.mark.parametrize(
    "text", list_code_blocks("yaml", [page for page in PAGES if page.name != "ci.md"])
)
def test_plan_examples_are_valid(text):
    document = validate_plan(parse_yaml(text, "example"))
    assert document.get_explicit_keys()


@pytest.mark.parametrize("text", list_code_blocks("console"))
def test_console_examples_use_existing_options(text, pytestconfig):
    lines = [line[2:] for line in text.replace("\\\n", "").splitlines() if line.startswith("$ ")]
    assert lines
    for line in lines:
        arguments = shlex.split(line, comments=True)
        # Skip leading environment variable assignments.
        arguments = list(dropwhile(lambda argument: "=" in argument, arguments))
        options = [
            argument.partition("=")[0] for argument in arguments if re.match(r"--?[a-z]", argument)
        ]
        if arguments[0] == "pytest":
            for option in options:
                if option.startswith("--migo"):
                    pytestconfig.getoption(option)
        elif arguments[0] == "migo":
            command = main.get_command(click.Context(main), arguments[1])
            command = getattr(command, "commands", {}).get([*arguments, ""][2], command)
            valid_options = {
                name
                for parameter in command.params
                for name in (*parameter.opts, *parameter.secondary_opts)
            }
            assert set(options) <= valid_options | {"--help"}
        elif arguments[0] == "python":
            assert (REPOSITORY_ROOT / arguments[1]).exists()


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(*block.values, id=block.id, marks=[pytest.mark.models] * needs_model)
        for block in list_code_blocks("python")
        for needs_model in ["suggest_corrections" in block.values[0]]
    ],
)
def test_python_examples_run(code, tmp_path):
    if "suggest_corrections" in code:
        pytest.importorskip("transformers")
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr


def test_fixture_example_passes(project):
    (project.directory / "audio").mkdir()
    case = project.create_case(
        "audio/hello", candidate="hello there", text="Hello there.", speaker="s1"
    )
    project.write_plan(cases=[case])
    project.write_file("test_example.py", get_code_block("docs/api.md", "python", 1))
    assert (
        "5 passed"
        in project.run_gate("test_example.py", "--migo-model=python:fake:candidate").output
    )


def test_github_workflow_passes_actionlint(tmp_path):
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint on the PATH")
    (tmp_path / "asr.yml").write_text(get_code_block("docs/ci.md", "yaml"))
    process = subprocess.run(
        ["actionlint", "asr.yml"], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout


def read_prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def list_anchors(page):
    """The anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.+)", read_prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def is_valid_link(source, link):
    path, _, anchor = link.partition("#")
    target = source.parent / path if path else source
    return target.exists() and (not anchor or anchor in list_anchors(target))


@pytest.mark.parametrize(
    "page",
    [*PAGES, REPOSITORY_ROOT / "CHANGELOG.md"],
    ids=lambda page: str(page.relative_to(REPOSITORY_ROOT)),
)
def test_relative_links_and_anchors_exist(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`\n]*`", "", read_prose(page)))
    assert [link for link in links if not is_valid_link(page, link)] == []


def test_pages_cited_in_source_exist():
    links = {
        link
        for path in REPOSITORY_ROOT.glob("pytest_migo/**/*.py")
        for link in re.findall(r"(?<!/)\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
    }
    assert links
    assert [link for link in links if not is_valid_link(REPOSITORY_ROOT / "README.md", link)] == []


def test_api_reference_lists_all_exports_and_fixtures():
    fixtures = [name for name in vars(plugin) if name.startswith("migo_")]
    hooks = [name for name in vars(plugin.HookSpecs) if name.startswith("pytest_")]
    assert fixtures and hooks
    text = (REPOSITORY_ROOT / "docs/api.md").read_text("utf-8")
    names = [*pytest_migo.__all__, *fixtures, *hooks]
    assert [name for name in names if f"`{name}`" not in text] == []


def test_tutorial_commands_block_only_the_worse_model(project):
    """Runs the tutorial's commands, with fake models in place of Whisper."""
    (project.directory / "recordings/calls").mkdir(parents=True)
    for index in range(10):
        name = f"recordings/calls/call-{index}"
        project.create_case(name, candidate=SENTENCE, baseline=add_errors(3))
        project.write_file(f"{name}.txt", SENTENCE)
    page = "docs/tutorial.md"

    def run_console_block(index):
        text = get_code_block(page, "console", index)
        text = text.replace("whisper-base", "python:fake:candidate")
        text = text.replace("whisper-tiny", "python:fake:baseline")
        # `required_plugins` recognizes only plugins that load through their entry points.
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "", "PYTEST_PLUGINS": ""}
        return [
            project.run_python("-m", program.replace("migo", "pytest_migo"), *rest, env=env).code
            for program, *rest in map(shlex.split, re.findall(r"^\$ (.+)", text, re.M))
        ]

    assert [run_console_block(index) for index in (1, 2, 3)] == [[0], [0], [1]]
    document = yaml.safe_load((project.directory / "plan.yaml").read_text("utf-8"))
    del document["overall"]
    project.write_file("plan.yaml", yaml.safe_dump(document) + get_code_block(page, "yaml"))
    assert run_console_block(4) == [0, 1]
    statuses = project.read_gate_statuses("regression")
    assert statuses == dict.fromkeys([None, "default", "default@noisy"], "failed")
    project.write_file("pytest.ini", get_code_block(page, "ini"))
    assert run_console_block(5) == [0]
    assert project.read_results("next-baseline.json")["passed"]


@pytest.mark.models
def test_readme_upgrade_fails_and_reverse_upgrade_passes(project):
    pytest.importorskip("openvino")
    plan = f"--migo-plan={REPOSITORY_ROOT}/example_suites/upgrade/plan.yaml"
    assert project.run_pytest(plan).code == 1
    assert project.read_gate_statuses("regression")[None] == "failed"
    assert (
        project.run_pytest(plan, "--migo-model=production", "--migo-baseline=candidate").code == 0
    )
    assert not any(case["fresh"] for run in project.read_results()["runs"] for case in run["cases"])
