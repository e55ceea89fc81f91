import reference


def test_the_page_has_the_docstrings_of_today():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run python python/reference.py"
