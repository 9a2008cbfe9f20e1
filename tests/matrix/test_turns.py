from separatrix.kernels.turns import end_task, new_counters, take_task


def test_a_round_waits_for_the_one_before_and_a_thread_that_leaves_loses_no_task():
    counters = new_counters(2)

    def take(thread):
        return take_task(counters, thread, rounds=2, patience=100)

    assert (take(1), take(0)) == (1, 0)
    end_task(counters)
    assert take(0) == -1  # the other thread is still at work
    taken = []
    for _ in range(3):
        end_task(counters)
        taken.append(take(1))
    assert taken == [3, 2, -1]
