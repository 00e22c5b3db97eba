from herdless.terminal.printing import print_table


def test_a_table_shows_markup_and_escape_codes_as_text(capsys):
    print_table(["[b]Item", "Count", "Score"], [["[red]:smile:\x1b[2J\n\u202e", 1200, 4.256]], "[/]Best")
    title, headings, row = capsys.readouterr().out.splitlines()
    assert (title, headings.split()) == ("[/]Best", ["[b]Item", "Count", "Score"])
    assert row.split() == [r"[red]:smile:\x1b[2J\n\u202e", "1,200", "4.26"]
