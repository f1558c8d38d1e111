import pytest

pytest.register_assert_rewrite("tests.support.chat", "tests.support.feed")
