import pytest

from evalpipe.config.loading import load_config
from evalpipe.errors import InputError
from evalpipe.report.formats.html import check_report, render
from tests.report.cases import configured


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "ours" / "sections").mkdir(parents=True)
    return tmp_path / "ours"


def rendered(folder, files, sections=("summary", "data")):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return render(configured("labels_only", sections=list(sections)), folder)


def checked(**report):
    dataset, models = {"builtin": "iris"}, {"m": {"estimator": "sklearn.svm.SVC"}}
    check_report(load_config({"dataset": dataset, "models": models, "report": report}).config)


def test_blocks_are_overridden_without_copying_the_rest(folder):
    html = rendered(
        folder,
        {
            "report.html": '{% extends "evalpipe/report.html" %}'
            "{% block logo %}<img alt=Us src=\"{{ asset('logo.svg') }}\">{% endblock %}"
            "{% block signoff %}Approved: {{ document.dataset.positive }}{% endblock %}",
            "logo.svg": "<svg/>",
            "custom.css": "h1 { color: teal }",
            "sections/data.html": '{% extends "section.html" %}'
            "{% block body %}{{ super() }}Checked by audit{% endblock %}",
        },
    )
    assert 'src="data:image/svg+xml;base64,PHN2Zy8+"' in html
    for expected in ("Approved: churned", "color: teal", "Checked by audit", "Rows of each class"):
        assert expected in html


def test_a_team_adds_a_section(folder):
    own = '{% extends "section.html" %}{% block body %}Name: ____{% endblock %}'
    html = rendered(folder, {"sections/sign_off.html": own}, ["sign_off", "summary"])
    assert '<a href="#sign_off">Sign off</a>' in html
    assert html.index("Name: ____") < html.index('id="summary"')


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{{ document.titel }}", "titel"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{% if %}", "Expected an expression"),
        ('{% include "absent.html" %}', "no template 'absent.html'"),
        ("{{ asset('../outside.png') }}", "has no file"),
        ("{{ document.__class__.__name__ }}", "unsafe"),
        ("{{ document.parse_file('results.json') }}", "unsafe"),
        ("{{ document.findings.clear() }}", "unsafe"),
    ],
)
def test_a_faulty_template_is_bad_input_with_its_line(folder, line, cause):
    (folder.parent / "outside.png").touch()
    with pytest.raises(InputError, match=f"data.html, line 2.*{cause}"):
        rendered(folder, {"sections/data.html": f"\n{line}"})


def test_a_template_that_extends_itself_is_told_how_to_extend_ours(folder):
    with pytest.raises(InputError, match="evalpipe/NAME"):
        rendered(folder, {"sections/data.html": '{% extends "sections/data.html" %}'})


def test_slips_are_found_before_training(folder):
    with pytest.raises(InputError, match="Did you mean 'calibration'"):
        checked(sections=["summary", "callibration"])
    with pytest.raises(InputError, match="listed twice"):
        checked(sections=["data", "data"])
    with pytest.raises(InputError, match="no folder"):
        checked(templates=str(folder / "absent"))
    (folder / "report.html").write_text("{% block logo %}")
    with pytest.raises(InputError, match=r"report\.html, line 1"):
        checked(templates=str(folder))
