import pytest

from edge_classify.audio.microphone_choice import MicrophoneMissingError, SoundInput, choose_input

BUILT_IN = SoundInput(0, "HDA Intel PCH: ALC257 Analog (hw:0,0)", 48_000)
CONVERTED = SoundInput(1, "384kHz AudioMoth USB Microphone Mono", 48_000)
AUDIOMOTH = SoundInput(2, "384kHz AudioMoth USB Microphone: Audio (hw:2,0)", 384_000)
SYSDEFAULT = SoundInput(3, "sysdefault", 48_000)
DEFAULT = SoundInput(4, "default", 44_100, is_default=True)
ALL = [BUILT_IN, CONVERTED, AUDIOMOTH, SYSDEFAULT, DEFAULT]


@pytest.mark.parametrize(
    ("name", "chosen"),
    [(None, AUDIOMOTH), ("audiomoth", AUDIOMOTH), ("hw:0", BUILT_IN), ("default", DEFAULT)],
)
def test_choice_by_name_prefers_the_hardware_device(name, chosen):
    assert choose_input(ALL, name) == chosen


def test_without_a_known_make_the_default_input_is_used():
    assert choose_input([BUILT_IN, SYSDEFAULT, DEFAULT], None) == DEFAULT


def test_ultrasonic_hardware_of_another_make_comes_before_the_default_input():
    other = SoundInput(5, "Bat Mic: USB Audio (hw:3,0)", 384_000)
    assert choose_input([BUILT_IN, DEFAULT, other], None) == other


def test_no_other_input_stands_in_for_a_named_one():
    with pytest.raises(MicrophoneMissingError, match=r"'UltraMic'.*found: 'default'"):
        choose_input([DEFAULT], "UltraMic")


def test_the_rate_is_the_microphones_own_or_else_256_khz():
    assert AUDIOMOTH.likely_rates()[0] == 384_000
    assert DEFAULT.likely_rates()[0] == 256_000
    assert min(DEFAULT.likely_rates()) == 96_000
