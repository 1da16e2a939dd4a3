from evpupil.evaluation.tables import Scorecard, Trial, join_metrics, read_metrics, read_skipped
from evpupil.metrics import centre_scores

TRIAL = Trial("ev_eye", True, "tracker", "default", "unseen", "truth")


def test_recordings_pool_into_users_and_users_into_all():
    card = Scorecard()
    card.add(TRIAL, centre_scores([1, 1, 1]), user=1)
    card.add(TRIAL, centre_scores([5]), user=1)
    card.add(TRIAL, centre_scores([8]), user=2)
    rows = card.table().query("metric == 'error_px'").set_index("user")
    assert rows["value"].to_dict() == {"1": 2, "2": 8, "all": 3.2}
    assert rows["n"].to_dict() == {"1": 4, "2": 1, "all": 5}


def test_an_evaluation_without_material_joins_and_keeps_its_reason(tmp_path):
    scored, empty = Scorecard(), Scorecard()
    scored.add(TRIAL, centre_scores([float("nan")]), user=7)
    empty.skip("ev_eye", "tracker", "No recording has events.")
    scored.write(tmp_path / "scored")
    empty.write(tmp_path / "empty")
    join_metrics([tmp_path / "empty", tmp_path / "scored"], tmp_path / "metrics.csv")

    lines = (tmp_path / "metrics.csv").read_text().splitlines()
    assert lines[0] == "dataset,simulated,task,method,protocol,reference,user,metric,value,n"
    assert "ev_eye,True,tracker,default,unseen,truth,7,p5,0,1" in lines
    assert "error_px" not in set(read_metrics(tmp_path / "metrics.csv")["metric"])
    assert read_skipped(tmp_path / "empty")["reason"].tolist() == ["No recording has events."]
