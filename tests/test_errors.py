from piplug.errors import ConsentNeeded, MissingPath, Suggestion


def test_naming_the_subject_keeps_the_class_its_fields_and_a_suggestion() -> None:
    error = MissingPath("The source has no folder `a`", Suggestion("Did you mean `b`?"), "a")

    named = error.about("notes")

    assert (type(named), named.code, named.name) == (MissingPath, "not-found", "a")
    assert str(named) == named.message == "`notes`: The source has no folder `a`"
    assert isinstance(named.hint, Suggestion)
    assert error.message == "The source has no folder `a`"


def test_rewording_keeps_the_consent_items() -> None:
    error = ConsentNeeded("It needs your consent", "Accept it", [{"token": "abc"}])

    assert error.reworded(error.message, "Ask again").details == {"consent": [{"token": "abc"}]}
