import sys

from atres_ros.doctor.findings import send
from atres_ros.doctor.request import Request
from atres_ros.nodes.graph_checks.graph import check_graph

send(check_graph(Request.model_validate_json(sys.argv[1])))
