"""Asks a server through the real clients. Reads the cases as JSON, and prints what each client received.

Usage: python ask.py URL KEY < cases.json
"""

import asyncio
import json
import sys

import httpx
import kserve
import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

URL, KEY = sys.argv[1:]


def headers():
    """A new dict each time, because the kserve client writes into it."""
    return {"Authorization": f"Bearer {KEY}"}


def arrays(case):
    for tensor in case["inputs"]:
        yield (
            tensor["name"],
            tensor["datatype"],
            np.array(tensor["data"], triton_to_np_dtype(tensor["datatype"])),
        )


def ask_triton(client, case, binary, compression=None):
    inputs = [
        triton.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array, binary_data=binary)
        for name, datatype, array in arrays(case)
    ]
    metadata = client.get_model_metadata(case["model"], case["version"], headers=headers())
    in_json = [
        triton.InferRequestedOutput(output["name"], binary_data=False) for output in metadata["outputs"]
    ]
    result = client.infer(
        case["model"],
        inputs,
        case["version"],
        outputs=None if binary else in_json,
        request_id="r-1",
        headers=headers(),
        request_compression_algorithm=compression,
    )
    reply = result.get_response()
    assert reply["id"] == "r-1" and all(("data" in output) != binary for output in reply["outputs"])
    outputs = {output["name"]: result.as_numpy(output["name"]).tolist() for output in metadata["outputs"]}
    return {"outputs": outputs, "parameters": reply.get("parameters")}


async def ask_kserve(client, case, binary):
    inputs = []
    for name, datatype, array in arrays(case):
        inputs.append(kserve.InferInput(name, list(array.shape), datatype))
        inputs[-1].set_data_from_numpy(array, binary_data=binary)
    request = kserve.InferRequest(case["model"], inputs, parameters={"binary_data_output": binary})
    reply = await client.infer(URL, request, f"{case['model']}/versions/{case['version']}", headers())
    outputs = {output.name: output.as_numpy().tolist() for output in reply.outputs}
    return {"outputs": outputs, "parameters": reply.parameters}


async def errors(client, v1, case):
    found = {}
    try:
        client.get_model_metadata("absent", headers=headers())
    except InferenceServerException as error:
        found["triton"] = error.message()
    try:
        await v1.infer(URL, {"instances": case["rows"]}, "absent", headers())
    except httpx.HTTPStatusError as error:
        found["kserve"] = str(error)
    return found


async def main(cases):
    client = triton.InferenceServerClient(URL.removeprefix("http://"))
    v1, v2 = (kserve.InferenceRESTClient(kserve.RESTConfig(protocol=name)) for name in ("v1", "v2"))
    model = cases[0]["model"]
    return {
        "answers": [
            {
                "triton binary": ask_triton(client, case, True),
                "triton json": ask_triton(client, case, False),
                "triton gzip": ask_triton(client, case, True, "gzip"),
                "triton deflate": ask_triton(client, case, False, "deflate"),
                "kserve binary": await ask_kserve(v2, case, True),
                "kserve json": await ask_kserve(v2, case, False),
            }
            for case in cases
        ],
        "v1": [await v1.infer(URL, {"instances": case["rows"]}, case["model"], headers()) for case in cases],
        "server": client.get_server_metadata(headers=headers())["name"],
        "configs": [client.get_model_config(model, version, headers=headers()) for version in ("", "1")],
        "up": [
            client.is_server_live(),
            client.is_server_ready(),
            client.is_model_ready(model, headers=headers()),
            client.is_model_ready(model, "1", headers=headers()),
            await v2.is_server_live(URL),
            await v2.is_server_ready(URL),
            await v2.is_model_ready(URL, model, headers()),
            await v1.is_model_ready(URL, model, headers()),
        ],
        "absent": [
            client.is_model_ready("absent", headers=headers()),
            client.is_model_ready(model, "99", headers=headers()),
            await v2.is_model_ready(URL, "absent", headers()),
        ],
        "errors": await errors(client, v1, cases[0]),
    }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(json.load(sys.stdin))), default=bytes.decode))
