import pytest

from judgeweb.errors import Invalid


def test_a_threshold_off_the_scale_is_refused(make_llm_judge, make_version):
    stars = {"score_type": "numeric", "outputs": (), "config": {"min_score": 1, "max_score": 5}}
    with pytest.raises(Invalid, match="from 1 to 5"):
        make_llm_judge(**stars)
    with pytest.raises(Invalid, match="from 1 to 5"):
        make_version(make_llm_judge(threshold=4, **stars), threshold=6)


def test_only_a_numeric_judge_needs_a_scale(make_llm_judge):
    with pytest.raises(Invalid, match="above the lowest"):
        make_llm_judge(score_type="numeric", outputs=(), threshold=0, config={"min_score": 0, "max_score": 0})
    assert make_llm_judge(score_type="binary", config={"min_score": 0, "max_score": 0}).config["max_score"] == 0
