import types

from multiverse_p2p.matches.loops import match


def test_a_race_on_one_machine_tells_of_its_rate_while_it_falls_short_and_not_of_one_freeze(monkeypatch):
    clock = types.SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(match, "time", clock)
    metronome = match.Metronome()
    rates, pace = [], None
    for step_s in [2.0] + [0.005] * 60 + [0.1, 0.11] * 40 + [0.005] * 60:
        metronome.wait()
        clock.sleep(step_s)
        if (found := metronome.pace(pace)) != pace:
            pace = found
            rates.append(pace and pace.tick_rate)
    assert rates[-1] is None and None not in rates[:-1] and 10 in rates and len(rates) <= 4
