"""An ordinary day with each real tool: run, edit a document, break the code, mend it."""

import pytest
from projects import TOOLS
from toolbox import DEPENDS, IGNORES, STATS, Project

pytestmark = pytest.mark.slow

REMEDY = "call it safe in .click/evidence-reuse.json"
NO_REMEDY = ("no policy can excuse", "no policy applies")
EXCUSABLE = [
    name
    for name, tool in TOOLS.items()
    if tool.readme == STATS or (tool.lists and tool.readme != DEPENDS)
]


def edit_documents(project):
    """Any edit that costs a rerun is undone, so that it cannot hide a source that went unseen."""
    tool, repo, readme = project.tool, project.repo, project.repo.read("README.md")
    project.edit_readme()
    if tool.readme != IGNORES:
        why, advice = project.why(), [REMEDY] if tool.readme == STATS else NO_REMEDY
        assert "README.md" in why and any(words in why for words in advice), why
        repo.write({"README.md": readme})
    project.check.is_reused()

    project.add_document("NEWS.md")
    if tool.lists:
        why = project.why()
        assert "NEWS.md" in why and REMEDY in why, why
    else:
        project.check.is_reused()
    repo.write({"NEWS.md": None})
    project.check.is_reused()


@pytest.mark.parametrize("name", TOOLS)
def test_a_pass_lasts_until_its_source_changes(room, name):
    project = Project(room, TOOLS[name])
    for _ in ("cold", "warm"):
        project.check.settles()
        edit_documents(project)
        project.break_source()
        project.check.fails()
        project.mend_source()


@pytest.mark.parametrize("name", EXCUSABLE)
def test_a_safe_change_entry_excuses_documents_cold_and_warm(room, name):
    project = Project(room, TOOLS[name], safe=["**/*.md"])
    for document in ("NEWS.md", "docs/more.md"):
        project.check.runs()
        project.edit_readme()
        project.add_document(document)
        project.check.is_reused()
        project.break_source()
        project.check.fails()
        project.mend_source()


@pytest.mark.parametrize("name", ["git-describe", "git-describe-dirty"])
def test_a_new_tag_reaches_a_test_that_describes_the_commit(room, name):
    project = Project(room, TOOLS[name])
    project.check.settles()
    project.repo.git("tag", "-d", "v1")
    project.repo.git("tag", "-a", "-m", "second", "v2")
    project.check.fails()
