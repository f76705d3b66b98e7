"""ALSA's own rate converter, which needs no sound card."""

import ctypes
from ctypes.util import find_library

import numpy as np
import pytest

_PLAYBACK, _S16_LE, _INTERLEAVED, _LATENCY_US = 0, 2, 3, 100_000


def converted_by_alsa(samples, rate, new_rate, folder):
    """What `plug` makes of 16-bit samples where libasound2-plugins is not installed."""
    if not (library := find_library("asound")):
        pytest.skip("ALSA is not installed")
    alsa, config, pcm = ctypes.CDLL(library), ctypes.c_void_p(), ctypes.c_void_p()
    path = folder / "converted.raw"
    sink = f'type file file "{path}" format raw slave.pcm {{ type null }}'
    slave = f"rate {new_rate} format S16_LE channels 1 pcm {{ {sink} }}"
    text = f"pcm.test {{ type plug rate_converter linear slave {{ {slave} }} }}".encode()
    assert alsa.snd_config_load_string(ctypes.byref(config), text, ctypes.c_size_t(len(text))) == 0
    assert alsa.snd_pcm_open_lconf(ctypes.byref(pcm), b"test", _PLAYBACK, 0, config) == 0
    assert alsa.snd_pcm_set_params(pcm, _S16_LE, _INTERLEAVED, 1, rate, True, _LATENCY_US) == 0
    alsa.snd_pcm_writei(pcm, samples.astype("<i2").tobytes(), ctypes.c_ulong(len(samples)))
    alsa.snd_pcm_close(pcm)
    alsa.snd_config_delete(config)
    return np.fromfile(path, "<i2")
