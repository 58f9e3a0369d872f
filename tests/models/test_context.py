import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from showcause_models.backend import WindowOutput
from showcause_models.context import SecondLook, blended, second_looks
from showcause_models.windows import Window
from tests.models.test_windows import MANIFEST, cut

IN_CONTEXT = replace(MANIFEST, context_weight=0.6)


def output(score, inside=()):
    tags = np.array(inside, np.float32).reshape(-1, 1)
    return WindowOutput(np.array([score], np.float32), np.array([3], np.float32), tags, tags > 0)


def looks(windows, scores, manifest=IN_CONTEXT):
    return list(second_looks(windows, list(map(output, scores)), manifest))


def test_only_a_doubtful_sentence_is_read_again_with_its_two_neighbours():
    assert looks(cut(30, 30, 30, 30, 30), [0.1, 0.1, 0.9, 0.1, 0.1]) == [SecondLook(2, 30, 120, 0.6)]


def test_a_text_that_fits_one_window_is_the_context_of_each_of_its_sentences():
    assert [look[:3] for look in looks(cut(30, 30, 30, 36), [1, 0, 0, 1])] == [(0, 0, 126), (3, 0, 126)]
    assert [look[:3] for look in looks(cut(30, 30, 30, 37), [1, 0, 0, 1])] == [(0, 0, 60), (3, 60, 127)]


def test_a_short_text_and_a_bundle_with_no_context_weight_are_read_once():
    assert not looks(cut(20, 20), [0.9])
    assert not looks(cut(40, 40), [0.9, 0.9], MANIFEST)


def test_the_room_that_one_neighbour_leaves_goes_to_the_other():
    assert looks(cut(120, 20, 10), [0, 1, 0])[0][1:3] == (24, 150)
    assert looks(cut(10, 20, 120), [0, 1, 0])[0][1:3] == (0, 126)


@given(st.lists(st.integers(1, 300), min_size=2, max_size=6))
def test_a_second_look_holds_its_window_and_more_and_fits_the_network(lengths):
    windows = cut(*lengths)
    for look in looks(windows, [1] * len(windows)):
        own = windows[look.window]
        assert 0 <= look.start <= own.start < own.end <= look.end <= sum(lengths)
        assert own.end - own.start < look.end - look.start <= 126


@given(st.floats(0, 0.99))
def test_a_small_change_in_a_first_score_makes_no_jump_in_the_weight_of_context(score):
    low, high = (sum(look.weight for look in looks(cut(40, 40), [0, each])) for each in (score, score + 0.01))
    assert 0 <= high - low < 0.04


def test_a_window_takes_its_own_tokens_tags_from_the_longer_passage():
    alone, in_context = output(0.9, [0, 1, 0, 0]), output(0.1, [0, 1, 1, 0, 1, 1, 0])
    both = blended(Window(12, 14, 12, 14), alone, SecondLook(1, 10, 15, 0.5), in_context)
    assert both.scores == pytest.approx([0.5])
    assert both.inside[1:-1, 0].tolist() == [0.5, 0.5]
