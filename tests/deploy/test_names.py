"""deploy/ names no command, flag, setting, port, route or metric that the product lacks."""

import asyncio
import re
import shlex
import subprocess
from urllib.parse import urlsplit

import aiohttp
import click
import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase
from prometheus_client.parser import text_string_to_metric_families

from showcause_cli.http.metrics import Metrics
from showcause_cli.main import main
from showcause_workers import metrics, ops, worker
from showcause_workers.health import Health
from tests.deploy import support
from tests.deploy.support import COMPOSITIONS, DEPLOY, OVERLAYS, containers, manifests, of_kind, pod_templates
from tests.support.triton import require_triton

TRITON_PORTS = {"http": 8000, "grpc": 8001, "metrics": 8002}
"""Triton's defaults, which no manifest changes."""


def find_command(name):
    command = main.get_command(click.Context(main), name)
    assert command, f"showcause has no command {name}"
    return command


def convert(parameter, value):
    """Paths are inside a container, so they can't be looked at."""
    if isinstance(value, str) and value and not isinstance(parameter.type, click.Path):
        parameter.type.convert(value, parameter, None)


def check_arguments(arguments):
    command = find_command(arguments[0])
    values, extra, _ = command.make_parser(click.Context(command)).parse_args(arguments[1:])
    assert not extra
    for parameter in command.params:
        assert not parameter.required or isinstance(values.get(parameter.name), str), f"no {parameter.name}"
        convert(parameter, values.get(parameter.name))


def check_settings(variables, command_names):
    known = {each.envvar: each for name in command_names for each in find_command(name).params}
    for name, value in variables.items():
        assert name in known or not name.startswith("SHOWCAUSE_"), f"{command_names} have no setting {name}"
        if name in known:
            convert(known[name], value)


def own_variables(container):
    return {each["name"]: each.get("value") for each in container.get("env", [])}


def showcause_containers(documents):
    every = [
        container for template in pod_templates(documents).values() for container in containers(template)
    ]
    return [container for container in every if container.get("command", ["showcause"]) == ["showcause"]]


def probed_paths(container):
    probes = [container[name] for name in ("startupProbe", "livenessProbe", "readinessProbe")]
    return {probe["httpGet"]["path"] for probe in probes if "httpGet" in probe}


async def missing_routes(port, paths):
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
        return [path for path in paths if (await session.get(path)).status not in (200, 503)]


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_container_runs_a_command_with_its_own_flags_and_settings(overlay):
    documents = manifests(overlay)
    readers = {name: [] for name in of_kind(documents, "ConfigMap")}
    for container in showcause_containers(documents):
        check_arguments(container["args"])
        check_settings(own_variables(container), container["args"][:1])
        for source in container.get("envFrom", []):
            if "configMapRef" in source:
                readers[source["configMapRef"]["name"]].append(container["args"][0])
    for name, config in of_kind(documents, "ConfigMap").items():
        check_settings(config["data"], readers[name])


@pytest.mark.parametrize("composition", COMPOSITIONS)
def test_every_compose_service_runs_a_command_with_its_own_flags_and_settings(composition):
    services = support.compose_services(composition)
    for name in ("topics", "worker"):
        check_arguments(services[name]["command"])
        check_settings(services[name]["environment"], services[name]["command"][:1])
    *steps, server = map(shlex.split, services["triton"]["command"][-1].split("&&"))
    for program, *arguments in steps:
        assert program == "showcause"
        check_arguments(arguments)
    assert server[:2] == ["exec", "tritonserver"]
    check_triton_flags(server[2:])


@pytest.mark.parametrize(
    "check",
    [
        lambda: check_arguments(["work"]),
        lambda: check_arguments(["export", "--out=/models", "--form=tensor-rt"]),
        lambda: check_arguments(["export", "--out=/models", "--threads=4"]),
        lambda: check_arguments(["export"]),
        lambda: check_settings({"SHOWCAUSE_BROKER": "kafka:9092"}, ["worker"]),
        lambda: check_settings({"SHOWCAUSE_OPS_PORT": "ops"}, ["worker"]),
        lambda: check_query("rate(showcause_posts_total[5m])", own_series()),
        lambda: check_query("sum by (action) (showcause_lag)", own_series()),
    ],
)
def test_a_planted_mistake_is_caught(check):
    with pytest.raises((AssertionError, click.UsageError)):
        check()


def check_triton_flags(flags):
    usage = subprocess.run([require_triton(), "--help"], capture_output=True, text=True).stderr
    assert {flag.partition("=")[0] for flag in flags} <= set(
        re.findall(r"^  (--[\w-]+)", usage, re.MULTILINE)
    )


def test_the_gpu_pod_exports_before_it_builds_and_triton_knows_its_flags():
    *steps, server = containers(pod_templates(manifests("gpu"))["triton"])
    assert [step["args"][0] for step in steps] == ["export", "build-plan"]
    check_triton_flags(server["args"])


def test_the_ports_of_pods_are_those_that_their_processes_open():
    documents = manifests("example")
    templates = pod_templates(documents)
    for name, setting in {"worker": "SHOWCAUSE_OPS", "api": "SHOWCAUSE_HTTP"}.items():
        (container,) = containers(templates[name])
        variables, (port,) = own_variables(container), container["ports"]
        assert variables[f"{setting}_HOST"] == "0.0.0.0"
        scraped = templates[name]["metadata"]["annotations"]["prometheus.io/port"]
        assert variables[f"{setting}_PORT"] == str(port["containerPort"]) == scraped
    triton = containers(templates["triton"])[-1]
    assert {port["name"]: port["containerPort"] for port in triton["ports"]} == TRITON_PORTS
    assert templates["triton"]["metadata"]["annotations"]["prometheus.io/port"] == str(
        TRITON_PORTS["metrics"]
    )


def test_probes_services_and_policies_name_ports_that_their_pods_have():
    documents = manifests("example")
    templates = pod_templates(documents)
    used = [
        (name, probe["httpGet"]["port"])
        for name, template in templates.items()
        for key, probe in containers(template)[-1].items()
        if key.endswith("Probe") and "httpGet" in probe
    ]
    for service in (each["spec"] for each in of_kind(documents, "Service").values()):
        used += [(*service["selector"].values(), port["targetPort"]) for port in service["ports"]]
    for policy in (each["spec"] for each in of_kind(documents, "NetworkPolicy").values()):
        ports = [port["port"] for rule in policy.get("ingress", []) for port in rule["ports"]]
        used += [(*policy["podSelector"]["matchLabels"].values(), port) for port in ports]
    assert set(used) == {
        (name, port["name"])
        for name, each in templates.items()
        for port in containers(each)[-1].get("ports", [])
    }


def test_workers_reach_every_triton_pod_and_keda_reads_their_settings():
    documents = manifests("cpu")
    (settings,) = (
        each["data"] for name, each in of_kind(documents, "ConfigMap").items() if "settings" in name
    )
    address = urlsplit("//" + settings["SHOWCAUSE_TRITON_URL"])
    assert of_kind(documents, "Service")[address.hostname]["spec"]["clusterIP"] == "None"
    assert address.port == TRITON_PORTS["grpc"]
    (trigger,) = of_kind(documents, "ScaledObject")["worker"]["spec"]["triggers"]
    assert {value for key, value in trigger["metadata"].items() if key.endswith("FromEnv")} <= set(settings)


def test_compose_scrapes_and_calls_the_ports_that_are_open():
    variables = support.compose_services("cpu")["worker"]["environment"]
    jobs = yaml.safe_load((DEPLOY / "compose" / "prometheus.yml").read_text())["scrape_configs"]
    targets = {(*target["names"], target["port"]) for job in jobs for target in job["dns_sd_configs"]}
    assert targets == {("worker", int(variables["SHOWCAUSE_OPS_PORT"])), ("triton", TRITON_PORTS["metrics"])}
    assert variables["SHOWCAUSE_TRITON_URL"] == f"triton:{TRITON_PORTS['grpc']}"


def test_a_grace_period_outlasts_its_process():
    from showcause_cli.http.server import DRAIN_SECONDS

    templates = pod_templates(manifests("example"))
    for name, deadline in {"worker": worker.STOP_SECONDS, "api": DRAIN_SECONDS}.items():
        hook = containers(templates[name])[0].get("lifecycle")
        pause = int(hook["preStop"]["exec"]["command"][1]) if hook else 0
        assert templates[name]["spec"]["terminationGracePeriodSeconds"] > pause + deadline
    grace = support.compose_services("cpu")["worker"]["stop_grace_period"]
    assert int(grace.removesuffix("s")) > worker.STOP_SECONDS


@pytest.mark.parametrize("name", ["worker", "api"])
def test_the_policy_lies_in_a_folder_that_kubernetes_keeps_up_to_date(name):
    pod = pod_templates(manifests("example"))[name]["spec"]
    (container,) = pod["containers"]
    folder = own_variables(container)["SHOWCAUSE_POLICY"].removesuffix("/policy.toml")
    (mount,) = (each for each in container["volumeMounts"] if each["mountPath"] == folder)
    assert "subPath" not in mount
    assert {"name": mount["name"], "configMap": {"name": "showcause-policy"}} in pod["volumes"]


def test_the_pod_that_replaces_an_evicted_retraining_finds_its_checkpoint_and_has_it_alone():
    job = of_kind(manifests("cpu"), "CronJob")["retrain"]["spec"]["jobTemplate"]["spec"]
    (container,) = containers(job["template"])
    (out,) = (argument for argument in container["args"] if argument.startswith("--out="))
    sources = {each["name"]: each["valueFrom"] for each in container["env"]}
    fields = [sources[name]["fieldRef"]["fieldPath"] for name in re.findall(r"\$\((\w+)\)", out)]
    assert fields == ["metadata.labels['batch.kubernetes.io/job-name']"]
    assert job["podReplacementPolicy"] == "Failed"


def test_every_probe_asks_for_a_route_that_exists(triton):
    from showcause_cli.http.app import router

    paths = {name: probed_paths(containers(each)[-1]) for name, each in serving_pods().items()}
    assert paths["api"] <= {route.path for route in router.routes}

    async def ask():
        async with ops.serve(Health(60), "127.0.0.1", 0) as port:
            assert await missing_routes(port, [*paths["worker"], "/metrics", "/absent"]) == ["/absent"]
        assert await missing_routes(triton.http_port, [*paths["triton"], "/absent"]) == ["/absent"]

    asyncio.run(ask())


def serving_pods():
    return pod_templates(of_kind(manifests("example"), "Deployment").values())


def declared_metrics():
    every = (*vars(metrics).values(), *vars(Metrics()).values())
    return [each for each in every if isinstance(each, MetricWrapperBase)]


def own_series():
    """Each series' name, with the names of its labels."""
    suffixes = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}
    return {
        each._name + suffix: {*each._labelnames, *(["le"] if suffix == "_bucket" else [])}
        for each in declared_metrics()
        for suffix in suffixes[each._type]
    }


def check_query(query, series):
    names = re.findall(r"\b(?:showcause|nv)_\w+", query)
    assert names
    assert set(names) <= set(series), query
    grouped = [label for group in re.findall(r"by \((.*?)\)", query) for label in group.split(", ")]
    matched = re.findall(r'(\w+)=~?"', query)
    assert {*grouped, *matched} <= {"instance"}.union(*(series[name] for name in names)), query


def test_every_query_reads_series_that_the_product_or_triton_exports(triton):
    async def scrape():
        async with aiohttp.ClientSession() as session:
            return await (await session.get(f"http://127.0.0.1:{triton.metrics_port}/metrics")).text()

    # The parser would add `_total` to the names of Triton's counters.
    exported = re.sub(r"(?m)^#.*\n", "", asyncio.run(scrape()))
    samples = [sample for family in text_string_to_metric_families(exported) for sample in family.samples]
    series = own_series() | {sample.name: set(sample.labels) for sample in samples}
    helps = " ".join(each._documentation for each in declared_metrics())
    alerts = [rule["expr"] for rule in support.alert_rules()]
    for query in (*alerts, *support.dashboard_queries(), support.scaling_query()):
        check_query(query, series)
        assert all(f"`{value}`" in helps for value in re.findall(r'\w="(.*?)"', query)), query
        for pattern in re.findall(r'model=~"(.*?)"', query):
            assert any(re.fullmatch(pattern, sample.labels.get("model", "")) for sample in samples)
