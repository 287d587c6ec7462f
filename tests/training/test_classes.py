import pytest

from tumorsense.core.errors import DataError
from tumorsense.core.labels import TUMOR_LABELS
from tumorsense.training.classes import choose_labels


@pytest.mark.parametrize(
    "given", [{"glioma", "no_tumor"}, {"tumor", "no_tumor"}, {"HGG", "meningioma"}, {"glioma"}]
)
def test_labels_that_the_usual_classes_tell_apart_keep_them(given):
    assert choose_labels(given, None) == choose_labels(given, TUMOR_LABELS) == TUMOR_LABELS


@pytest.mark.parametrize(
    ("given", "keys", "negative", "noun"),
    [
        ({"1", "0"}, ("0", "1"), None, None),
        ({"HGG", "LGG"}, ("HGG", "LGG"), None, "tumour"),
        ({"no_tumor", "stroke", "tumor"}, ("stroke", "tumor", "no_tumor"), "no_tumor", None),
    ],
)
def test_other_labels_become_classes_of_their_own(given, keys, negative, noun):
    labels = choose_labels(given, TUMOR_LABELS)
    assert (labels.keys, labels.negative, labels.noun) == (keys, negative, noun)
    assert choose_labels(given, labels) == labels


def test_one_unknown_label_is_not_a_model():
    with pytest.raises(DataError, match="at least two"):
        choose_labels({"stroke"}, TUMOR_LABELS)
