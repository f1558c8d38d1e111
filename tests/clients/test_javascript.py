from tests.clients.node import JS, run


def test_the_javascript_tests_pass():
    assert "pass" in run("node", "--test", *sorted(JS.glob("test/*.test.js")))


def test_the_types_check_and_the_declarations_are_current(node_modules, tmp_path):
    run(node_modules / ".bin/tsc", "--outDir", tmp_path)
    run(node_modules / ".bin/tsc", "--project", "src/element")
    declared, current = (
        {f.name: f.read_text() for f in folder.iterdir()} for folder in (JS / "types", tmp_path)
    )
    assert declared == current, "Run `npm run types` in clients/js."


def test_the_element_is_built_from_todays_sources(node_modules):
    run("node", "scripts/build.js", "--check")
