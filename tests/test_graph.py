from evalpipe.graph import Graph


def test_only_needed_stages_run_each_after_what_it_reads():
    graph, started = Graph(), []

    @graph.stage
    def total(double, seed):
        """Add up."""
        return double + seed

    @graph.stage
    def unused(seed):
        raise AssertionError

    @graph.stage
    def double(seed):
        """Double it."""
        return 2 * seed

    value, seconds = graph.run("total", {"seed": 5}, started.append)
    assert (value, list(seconds), started) == (15, ["double", "total"], ["double", "total"])
    assert graph.summary("double") == "Double it"
