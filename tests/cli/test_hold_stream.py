"""`hold -f`: the text that comes out, and what kubectl and the API server make of it."""

import gc
import json
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from countdownlatch.cli import main

GATE = "countdownlatch.io/db"
WEB = """\
# größe 🙂
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: &labels {app: web}}
  template:
    metadata: {labels: *labels}
    spec:
HERE\
      # The application.
      containers:
      - {name: main, image: 'app:1.10', stdin: on, tty: y, workingDir: , args: [!!str y, "0755"]}
      - name: side
        image: app
        resources: {limits: {cpu: 1.10, memory: 1e9}}
        args:
        - >
          folded
            more

          text
        - |+
          kept

      volumes: [{name: v, secret: {secretName: s, defaultMode: 0755}}]
"""
PLAIN = WEB.replace("HERE", "")
GATED = WEB.replace("HERE", f"      schedulingGates:\n        - name: {GATE}\n")


def invoke(text, *args):
    return CliRunner().invoke(main, ["hold", "-f", "-", *args], input=text, catch_exceptions=False)


def hold(text, *args):
    result = invoke(text, *(args or ("deploy/web", "--until", "db")))
    assert result.exit_code == 0, result.stderr
    return result.stdout_bytes.decode()


def pod(spec, metadata="name: p"):
    return f"apiVersion: v1\nkind: Pod\nmetadata: {{{metadata}}}\nspec:{spec}"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
        lambda text: f"---\n# nothing\n---\n\n--- # web\n{text}...\n---\n[1]\n---\nnull\n---\n",
        lambda text: f"{PLAIN.replace('web', 'api')}---\n{text}---\n{PLAIN.replace('apps/', 'other.io/')}",
        lambda text: "kind: List\nitems:\n-\n" + "".join(f"  {line}" for line in text.splitlines(True)),
    ],
)
def test_only_the_gate_comes_and_goes(saved):
    assert hold(saved(PLAIN)) == saved(GATED)
    assert hold(saved(GATED)) == saved(GATED)
    assert hold(saved(GATED), "deploy/web", "--remove") == saved(PLAIN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark(encoding):
    assert hold(PLAIN.encode(encoding)) == GATED


@pytest.mark.parametrize("line_break", ["\r", "\x85"])
def test_other_line_breaks_keep_the_values(line_break):
    def values(text):
        return yaml.load(text, yaml.CBaseLoader)

    plain, gated = (text.replace("workingDir: , ", "").replace("\n", line_break) for text in (PLAIN, GATED))
    assert values(hold(plain)) == values(gated)
    ungated = values(hold(gated, "deploy/web", "--remove"))
    assert ungated["spec"]["template"]["spec"].pop("schedulingGates") == []
    assert ungated == values(plain)


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_stays_json(indent, ensure_ascii):
    body = {"kind": "Pod", "metadata": {"name": "p", "annotations": {"a": "🙂\x7f"}}, "spec": {"x": 1}}
    first, text = (json.dumps(each, indent=indent, ensure_ascii=ensure_ascii) for each in ({"a": 1}, body))
    gated = hold(f"{first}\n{text}\n", "pod/p", "--until", "db")
    body["spec"]["schedulingGates"] = [{"name": GATE}]
    assert json.loads(gated.removeprefix(first)) == body
    assert hold(gated, "pod/p", "--remove") == f"{first}\n{text}\n"


@pytest.mark.parametrize(
    ("before", "gated"),
    [
        (" {x: 1}", f' {{"schedulingGates": [{{"name": "{GATE}"}}], x: 1}}'),
        (" {x: 1, schedulingGates: }", f' {{x: 1, "schedulingGates": [{{"name": "{GATE}"}}] }}'),
        *(
            (
                f"\n  schedulingGates:{none} # why\n  x: 1",
                f"\n  schedulingGates:\n    - name: {GATE} # why\n  x: 1",
            )
            for none in ("", " null", " []")
        ),
        (
            "\n  schedulingGates:\n  - name: 'y'\n  # about x\n  x: 1",
            f'\n  schedulingGates:\n    - name: "y"\n    - name: {GATE}\n  # about x\n  x: 1',
        ),
    ],
)
def test_layouts_of_the_list(before, gated):
    assert hold(pod(before), "pod/p", "--until", "db") == pod(gated)


def gates(names, *args, metadata=None):
    spec = {"schedulingGates": [{"name": name} for name in names]}
    text = json.dumps({"kind": "Pod", "metadata": {"name": "p", **(metadata or {})}, "spec": spec})
    return [gate["name"] for gate in json.loads(hold(text, "pod/p", *args))["spec"]["schedulingGates"]]


def test_ways_to_name_a_gate():
    assert gates([], "--until", " DB, infra/cache,", "--until", f"{GATE}_V2", "--round", "V2") == [
        f"{GATE}_V2",
        "infra.countdownlatch.io/cache_V2",
    ]
    assert gates([GATE], "--until", "shop/db", metadata={"namespace": "shop"}) == [GATE]
    assert gates([], "--until", "shop/db", "-n", "shop") == [GATE]


def test_other_gates_stay():
    names = ["kueue.x-k8s.io/admission", GATE, f"{GATE}_v2", "notcountdownlatch.io/db"]
    assert gates(names, "--remove", "--until", "db") == [names[0], *names[2:]]
    assert gates(names, "--remove") == [names[0], names[3]]


def test_it_warns_of_what_still_holds():
    text = pod(" {x: 1}", "name: p, annotations: {countdownlatch.io/wait-for: db}")
    assert "still waits for db, by its annotation" in invoke(text, "pod/p", "--remove").stderr
    assert f"also waits for {GATE}, another round" in invoke(GATED, "deploy/web", "--until", "db_v2").stderr


def test_a_name_in_two_namespaces_needs_a_choice():
    first, second = (pod(" {x: 1}\n", f"name: p, namespace: {name}") for name in "ab")
    assert "namespaces a, b: choose one with -n" in invoke(f"{first}---\n{second}", "po/p", "--remove").stderr
    kept, changed = hold(f"{first}---\n{second}", "pod", "p", "--until", "db", "-n", "b").split("---\n")
    assert kept == first
    assert GATE in changed


@pytest.mark.parametrize(
    ("text", "args", "message"),
    [
        (PLAIN, "deploy/wbe --until db", "Did you mean deployment/web?"),
        (PLAIN, "deploy/web sts/web --until db", "statefulset/web is not in the manifests. Did you mean dep"),
        (PLAIN, "job/zzz --until db", "They have deployment/web."),
        ("", "deploy/web --until db", "They have no workloads."),
        (WEB.replace("HERE", "      nodeName: a\n"), "deploy/web --until db", "sets nodeName"),
        (pod(" {schedulingGates: [a]}"), "pod/p --until db", "line 4: write schedulingGates as a list"),
        (pod(" {schedulingGates: a}"), "pod/p --until db", "write schedulingGates as a list"),
        (pod(""), "pod/p --until db", "pod/p has no spec"),
        (PLAIN + "---\na: [\n", "deploy/web --until db", "not valid YAML at line"),
        ("a: \0", "deploy/web --until db", "not valid YAML"),
        pytest.param("[" * 100_000, "deploy/web --until db", "nest", id="deep JSON"),
        pytest.param("- " * 100_000, "deploy/web --until db", "more than 200 levels deep", id="deep YAML"),
        (b"a: \xff", "deploy/web --until db", "save them as UTF-8"),
        ("&a {kind: List, items: [*a], <<: *a}", "deploy/web --until db", "an alias repeats"),
        (PLAIN, "web --until db", "write KIND/NAME"),
        (PLAIN, "deploy/web", "name the latch with --until"),
        (PLAIN, "deploy/web --until db -f -", "give -f once"),
        (PLAIN, "deploy/web --remove --until=", "cannot be a latch"),
        (PLAIN, "deploy/web --until db_", "the round is empty"),
        (PLAIN, "deploy/web --until a/b/c", "cannot be a latch"),
        (PLAIN, "deploy/web --until /db", "cannot be a latch"),
        (PLAIN, "deploy/web --until db --round=", "the round is empty"),
        (PLAIN, "deploy/web --until db_true", "cannot be a round"),
        (PLAIN, "deploy/web --until db_v1 --round v2", "different rounds"),
        (PLAIN, f"deploy/web --until {'a' * 61}_v2", "63 characters"),
    ],
)
def test_bad_input_is_explained_and_prints_no_manifest(text, args, message):
    result = invoke(text, *args.split())
    assert message in result.stderr
    assert result.exit_code
    assert result.stdout == ""


def test_a_long_list_is_not_walked_by_the_garbage_collector():
    text = "kind: List\nitems:\n" + "- {a: 1}\n" * 50_000 + "- {kind: Pod, metadata: {name: p}, spec: {x: 1}}"
    gc.collect()
    before = [each["collections"] for each in gc.get_stats()]
    assert GATE in hold(text, "pod/p", "--until", "db")
    young, *older = (each["collections"] - n for each, n in zip(gc.get_stats(), before, strict=True))
    assert young <= 2
    assert not any(older)
    assert gc.isenabled()


def test_it_loads_no_kubernetes_client(tmp_path):
    (tmp_path / "web.yaml").write_text(PLAIN)
    command = ["-Ximporttime", "-m", "countdownlatch", "hold", "-f=web.yaml", "deploy/web", "--until=db"]
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout == GATED
    assert "yaml" in result.stderr
    assert "kubernetes" not in result.stderr


def item(name, spec):
    return f"- {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}}}, spec: {spec}}}\n"


SHARED = (
    "apiVersion: v1\nkind: List\nitems:\n- &whole\n"
    + "".join(f"  {line}" for line in WEB.splitlines(True))
    .replace("\n  spec:", "\n  spec: &spec")
    .replace("template:", "template: &template")
    .replace("spec:\n  HERE", "spec: &pod\n        schedulingGates: &gates [{name: other}]\n  ")
    + "- {<<: *whole, metadata: {name: merged}}\n"
    + item("spec", "*spec")
    + item("template", "{selector: &selector {matchLabels: *labels}, template: *template}")
    + "".join(
        item(name, f"{{selector: *selector, template: {{metadata: {{labels: *labels}}, spec: {spec}}}}}")
        for name, spec in [
            ("pod", "*pod"),
            ("merged-pod", "{hostname: a, <<: [*pod]}"),
            ("gates", "{schedulingGates: *gates, containers: [{name: a, image: a}]}"),
        ]
    )
)


@pytest.mark.parametrize("names", ["web", "merged", "spec template", "pod", "merged-pod", "gates"])
def test_the_api_server_sees_no_other_change_through_anchors(control_plane, names):
    def stored(text):
        command = ("create", "--dry-run=server", "-f", "-", "-o", 'jsonpath={.metadata.name} {.spec}{"\\n"}')
        lines = control_plane.kubectl(*command, stdin=text).stdout.splitlines()
        return {name: json.loads(spec) for name, spec in (line.split(" ", 1) for line in lines)}

    text = f"--- # first\n{SHARED}---\n{PLAIN.replace('web', 'last')}"
    gated = hold(text, "deploy", *names.split(), "--until", "db")
    expected = stored(text)
    assert expected["web"]["template"]["spec"]["volumes"][0]["secret"]["defaultMode"] == 0o755
    assert stored(hold(gated, "deploy", *names.split(), "--remove")) == expected
    for name in names.split():
        expected[name]["template"]["spec"]["schedulingGates"].append({"name": GATE})
    assert stored(gated) == expected
    assert hold(gated, "deploy", *names.split(), "--until", "db") == gated
