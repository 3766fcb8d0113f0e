from runs.web.run_table import usual_dimensions


def test_a_parameter_that_few_runs_have_is_not_a_usual_column():
    runs = [{"workload": "read", "param.tables": str(n % 2)} for n in range(20)]
    runs += [{"workload": "scan", "param.range_size": size} for size in ("10", "100")]

    assert usual_dimensions(runs) == ["workload", "param.tables"]
