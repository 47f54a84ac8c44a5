import pytest


@pytest.mark.parametrize(
    ("page", "segments"),
    [
        ("<p>\n one <b>two</b>\n three\n</p>", ["one ⟦two⟧ three"]),
        ("<h1><a id=x></a><b>one</b></h1><li>two<li>three", ["one", "two", "three"]),
        ("run <code>ls <b>-l</b></code> or <img src=x> now", ["run ◆ or ◆ now"]),
        ("ask <span translate=no>Big <span>Bob</span> Inc</span> now", ["ask ◆ now"]),
        ("<div translate=no>a<p>b <i translate=yes>c</i></div>d", ["c", "d"]),
        ("<p class='x notranslate'>a<p>b", ["b"]),
        ("<script>a<b</script><style>p{}</style><pre>c</pre><textarea><p>d</textarea>e", ["e"]),
        ("<title>a <b> c</title>", ["a <b> c"]),
        ("it runs<br>on here.<br>New line", ["it runs ·on here.", "New line"]),
        ("<a href=1>Home</a> | <a href=2>About</a>", ["Home", "About"]),
        ("see <a href=1>this</a> <a href=2>that</a>", ["see ⟦this⟧ ⟦that⟧"]),
        ("well, <i lang=fr>c'est la vie</i>", ["well, ◆"]),
        ("<b>a <i>b</b> c</i>", ["a", "b", "c"]),
        ("a &lt;b&gt; AT&T", ["a <b> AT&T"]),
    ],
)
def test_segments(fake, page, segments):
    fake.file("a.html", page)
    assert fake.seen == segments


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<html lang=en-US><p>\r\n a\r\n b\r\n</p>", '<html lang="de"><p>\r\n A B\r\n</p>'),
        ("<IMG src=a ALT='a &amp; b' data-title=c>", "<IMG src=a ALT='A &amp; B' data-title=c>"),
        ('<input type=submit value="go"><input value="go" placeholder="go">',
         '<input type=submit value="GO"><input value="go" placeholder="GO">'),
        ('<meta name=description content="a"><meta name=author content="a">',
         '<meta name=description content="A"><meta name=author content="a">'),
        ('<p translate="no" title="a">a</p>a', '<p translate="no" title="a">a</p>A'),
        ("<meta charset=iso-8859-1>&auml; &lt;i&gt;", "<meta charset=iso-8859-1>&#196; &lt;I&gt;"),
    ],
)  # fmt: skip
def test_rewriting(fake, page, expected):
    assert fake.file("a.html", page) == expected


def test_tags_follow_their_words(fake):
    fake.answers["⟦red⟧ ⟦wine⟧"] = "⟦2vin⟧3 ⟦0rouge⟧1"
    result = fake.file("a.html", '<b title="hue">red</b> <i>wine</i>')
    assert result == '<i>vin</i> <b title="HUE">rouge</b>'
