import pytest

import netwinnow as nw


@pytest.mark.parametrize(("target", "n_classes"), [(None, 2), ("category", 5), ("label", 22)])
def test_nsl_kdd_has_three_targets_and_no_difficulty(shared, target, n_classes):
    data = nw.read(shared / "data/nsl-kdd/KDDTrain+_20Percent.txt", target=target)
    assert data.X.shape == (25_192, 41)
    assert list(data.excluded) == ["difficulty"]
    assert len(set(data.y)) == n_classes


def test_arff_and_text_agree(shared):
    text, arff = (nw.read(shared / f"data/nsl-kdd/KDDTest+.{kind}") for kind in ("txt", "arff"))
    assert (text.y == arff.y).all()
    assert (text.table.row_hashes() == arff.table.conform(text.table.schema).row_hashes()).all()


def test_gzipped_kdd99(shared, cli):
    found = cli("inspect", shared / "data/kdd99/corrected.gz", "--json").json
    assert (found["rows"], len(found["features"]), found["classes"]["normal."]) == (311_029, 41, 60_593)
