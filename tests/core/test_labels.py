import pytest

from tumorsense.core.labels import SEQUENCES, TUMOR_LABELS, LabelSet, mask_region


@pytest.mark.parametrize(
    ("text", "key"),
    [("No Tumour", "no_tumor"), ("notumor", "no_tumor"), ("hgg", "glioma"), ("cyst", None)],
)
def test_a_label_is_found_by_key_name_or_alias(text, key):
    assert TUMOR_LABELS.find(text) == key


def test_a_sign_keeps_two_labels_apart():
    labels = LabelSet(("IDH+", "IDH-", "1", "-1"))
    assert [labels.find(text) for text in ("idh-", "idh+", " -1")] == ["IDH-", "IDH+", "-1"]


@pytest.mark.parametrize(
    ("keys", "negative"), [("a", None), ("aa", None), ("ab", "a"), ("ab", "c")]
)
def test_labels_that_no_model_can_have_are_refused(keys, negative):
    with pytest.raises(ValueError, match="label"):
        LabelSet(tuple(keys), negative)


def test_a_mask_is_the_core_unless_the_sequence_shows_oedema():
    assert [*map(mask_region, [*SEQUENCES, None])] == ["core", "core", "whole", "whole", "core"]
