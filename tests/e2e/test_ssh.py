from tests.support.cli import assert_each_round_once, events_of


def test_a_run_over_ssh_also_where_forwarding_is_forbidden(project, perftui, ssh):
    versions = project.history()
    locked_down = ssh.server(
        AllowTcpForwarding="no", AllowStreamLocalForwarding="no", DisableForwarding="yes"
    )
    project.configure(fleet={"hosts": [ssh.host("plain"), ssh.host("strict", locked_down)]})

    done = perftui("run", "--json")

    rows = perftui.rows()
    assert_each_round_once(rows, versions)
    assert {row["instance"] for row in rows} == {"plain", "strict"}
    assert all(row["values"] == [(versions.index(row["version"]) + 1) / 1000] * 2 for row in rows)
    states = [event["state"] for event in events_of(done, "instance") if event["instance"] == "strict"]
    assert states == ["HELLO", "PREPARING", "HOPPING", "FINISHED"]
