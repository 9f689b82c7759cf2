"""A fake of the Docker Engine API calls that showsay makes, and of Prometheus's query endpoint."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class FakeDockerEngine(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.containers, self.services, self.loads = {}, {}, {}

    def add_container(self, service, number=1, health="healthy", project="showsay"):
        labels = {"project": project, "service": service, "container-number": str(number), "oneoff": "False"}
        config = {
            "Labels": {f"com.docker.compose.{key}": value for key, value in labels.items()},
            "Cmd": ["serve", service],
            "Hostname": "original-hostname",
            "Image": "sha256:1",
            "HostConfig": {"ReadonlyRootfs": True},
            "NetworkingConfig": {"EndpointsConfig": {f"{project}_inside": {"Aliases": [service]}}},
        }
        self.create_container(name := f"{project}-{service}-{number}", config)
        self.containers[name]["State"] = {"Status": "running", "Health": {"Status": health}}

    def create_container(self, name, config):
        assert name not in self.containers
        networks = config.pop("NetworkingConfig")["EndpointsConfig"]
        ports = {"9090/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(self.server_port)}]}
        self.containers[name] = {
            "Id": name,
            "Image": config["Image"],
            "HostConfig": config.pop("HostConfig"),
            "Config": config,
            "State": {"Status": "created"},
            "NetworkSettings": {"Networks": networks, "Ports": ports if "prometheus" in name else {}},
        }
        return {"Id": name}

    def handle_request(self, method, path, query, body):
        filters = json.loads(query.get("filters", "{}"))
        match method, path.strip("/").split("/"):
            case "GET", ["version"]:
                return {"ApiVersion": "1.47", "Version": "27.5.1"}
            case "GET", ["info"]:
                return {"Swarm": {"ControlAvailable": bool(self.services)}}
            case "GET", ["containers", "json"]:
                required_labels = dict(label.split("=") for label in filters["label"]).items()
                return [
                    {"Id": key}
                    for key, container in self.containers.items()
                    if required_labels <= container["Config"]["Labels"].items()
                ]
            case "GET", ["containers", name, "json"]:
                return self.containers[name]
            case "POST", ["containers", "create"]:
                return self.create_container(query["name"], body)
            case "POST", ["containers", name, "start" | "stop" as action]:
                status = "running" if action == "start" else "exited"
                self.containers[name]["State"] = {"Status": status, "Health": {"Status": "healthy"}}
            case "DELETE", ["containers", name]:
                assert self.containers.pop(name)["State"]["Status"] != "running"
            case "GET", ["services"]:
                return list(self.services.values())
            case "GET", ["services", name]:
                return self.services[name]
            case "POST", ["services", name, "update"]:
                self.services[name]["Spec"] = body | {
                    "Mode": {key.title(): value for key, value in body["Mode"].items()}
                }
            case "GET", ["tasks"]:
                count = self.services[filters["service"][0]]["Spec"]["Mode"]["Replicated"]["Replicas"]
                return [{"Status": {"State": "running"}}] * count
            case "GET", ["api", "v1", "query"]:
                result = [
                    {"metric": {"job": job}, "value": [0, str(load)]} for job, load in self.loads.items()
                ]
                return {"data": {"result": result}}
            case _:
                raise AssertionError(f"{method} {path}")
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = {key: values[0] for key, values in parse_qs(parts.query).items()}
        path = re.sub(r"^/v[\d.]+", "", parts.path)
        content = json.dumps(self.server.handle_request(self.command, path, query, json.loads(body or "{}")))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(content.encode())

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
