from evpupil.evaluation.tables import Scorecard, Trial, join_metrics, read_metrics, read_skipped
from evpupil.metrics import Score, centre_scores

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


def test_participants_names_stay_text_and_apart_from_the_pool(tmp_path):
    card, names = Scorecard(), ["=1+1", "'quoted", "-2", "NA", "007", "a,b", "all"]
    for name in names:
        card.add(TRIAL, {"error_px": Score(-1, 1)}, name)
    card.write(tmp_path)
    join_metrics([tmp_path], tmp_path / "joined.csv")
    assert ",'=1+1,error_px,-1,1" in (tmp_path / "joined.csv").read_text()
    counts = read_metrics(tmp_path / "joined.csv").set_index("user")["n"].to_dict()
    assert counts == dict.fromkeys([*names[:-1], "all (participant)"], 1) | {"all": 7}
