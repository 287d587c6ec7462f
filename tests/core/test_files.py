import pytest

from tumorsense.core.files import replacing, write_whole


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "new/a.txt"
    write_whole(path, "première", durable=True)
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text(encoding="utf-8") == "première"
    assert list(path.parent.iterdir()) == [path]
