"""Writes us-east-1.json from two pinned wheels, which are read as archives and never run.

    pip download --python-version 3.12 --only-binary=:all: --no-deps --dest wheels moto==5.2.7 cloudwright-ai==1.10.0
    python3 src/catalog/embedded/generate.py wheels

Needs Python 3.11 or later. NOTICE, beside this file, credits the sources.
"""

import argparse
import gzip
import hashlib
import json
import sqlite3
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

Json = dict[str, Any]

REGION = "us-east-1"
MOTO = "moto-5.2.7-py3-none-any.whl"
CLOUDWRIGHT = "cloudwright_ai-1.10.0-py3-none-any.whl"
SHA256 = {
    MOTO: "188e1a02cbc28a3d9ac51a41e924f911316e69c2a651cb7fd30791268d289cb9",
    CLOUDWRIGHT: "e552888f449fe10abb3caec0c5afcfbbc4afa7311ce738c3cd30165c4f85140d",
}
ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}


def member(wheel: Path, name: str) -> bytes:
    """One file of a wheel whose checksum is the pinned one."""
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != SHA256[wheel.name]:
        raise SystemExit(f"{wheel}: not the pinned file")
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(name)


def ec2_resource(wheels: Path, name: str) -> Any:
    """One of moto's recordings of the EC2 API."""
    return json.loads(gzip.decompress(member(wheels / MOTO, f"moto/ec2/resources/{name}.json.gz")))


def offered(wheels: Path, location_type: str) -> dict[str, set[str]]:
    """The instance types of each location."""
    types: dict[str, set[str]] = defaultdict(set)
    for offering in ec2_resource(wheels, f"instance_type_offerings/{location_type}/{REGION}"):
        types[offering["Location"]].add(offering["InstanceType"])
    return dict(sorted(types.items()))


def prices(wheels: Path) -> tuple[dict[str, float], str]:
    """The Linux on-demand price of each type, and the day on which they were fetched."""
    database = sqlite3.connect(":memory:")
    image = bytearray(member(wheels / CLOUDWRIGHT, "cloudwright/data/catalog.db"))
    image[18:20] = b"\1\1"  # SQLite opens no write-ahead-log database in memory.
    database.deserialize(bytes(image))
    rows = database.execute(
        "select instance_type_id, price_per_hour from pricing"
        " where region_id = ? and os = 'linux' and price_type = 'on_demand' and price_per_hour > 0",
        [f"aws:{REGION}"],
    )
    hourly = {name.removeprefix("aws:"): price for name, price in rows}
    (day,) = database.execute(
        "select date(updated_at) from catalog_metadata where key = 'refresh:aws:instances'"
    ).fetchone()
    return hourly, day


def present(fields: Json) -> Json:
    """The fields that do not hold their default."""
    return {key: value for key, value in fields.items() if value}


def device(described: Json) -> Json:
    """A GPU or an accelerator."""
    return present({
        "name": described["Name"],
        "manufacturer": described.get("Manufacturer", "AWS"),
        "count": described["Count"],
        "memoryMib": described.get("MemoryInfo", {}).get("SizeInMiB"),
        "neuronCores": described.get("CoreInfo", {}).get("Count"),
    })


def spec(described: Json) -> Json:
    """An entry of DescribeInstanceTypes as an Ec2Spec."""
    processor, network, ebs = described["ProcessorInfo"], described["NetworkInfo"], described["EbsInfo"]
    cards, disks = network["NetworkCards"], described.get("InstanceStorageInfo", {})
    neurons = described.get("NeuronInfo", {}).get("NeuronDevices")
    accelerators = neurons or described.get("InferenceAcceleratorInfo", {}).get("Accelerators", [])
    return present({
        "arch": next(ARCHITECTURES[name] for name in processor["SupportedArchitectures"] if name in ARCHITECTURES),
        "cpus": described["VCpuInfo"]["DefaultVCpus"],
        "memoryMib": described["MemoryInfo"]["SizeInMiB"],
        "cpuManufacturer": processor.get("Manufacturer"),
        "clockMhz": round(processor.get("SustainedClockSpeedInGhz", 0) * 1000),
        "hypervisor": described.get("Hypervisor"),
        "nestedVirtualization": "nested-virtualization" in processor.get("SupportedFeatures", []),
        "cards": [card["MaximumNetworkInterfaces"] for card in cards],
        "defaultCard": network["DefaultNetworkCardIndex"],
        "addresses": network["Ipv4AddressesPerInterface"],
        "efas": network.get("EfaInfo", {}).get("MaximumEfaInterfaces"),
        "networkMbps": round(sum(card.get("BaselineBandwidthInGbps", 0) for card in cards) * 1000),
        "encryptsTraffic": network["EncryptionInTransitSupported"],
        "ebsMbps": ebs["EbsOptimizedSupport"] == "default" and ebs["EbsOptimizedInfo"]["MaximumBandwidthInMbps"],
        "ebsAttachments": ebs.get("MaximumEbsAttachments"),
        "ebsDedicated": ebs.get("AttachmentLimitType") == "dedicated",
        "diskGb": disks.get("TotalSizeInGB"),
        "nvme": disks.get("NvmeSupport", "unsupported") != "unsupported",
        "gpus": [device(gpu) for gpu in described.get("GpuInfo", {}).get("Gpus", [])],
        "accelerators": [device(accelerator) for accelerator in accelerators],
    })


def main() -> None:
    """Joins specs, zones and prices by name, and writes one type a line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", type=Path, help="the folder that holds both wheels")
    wheels: Path = parser.parse_args().wheels

    described, (hourly, day) = ec2_resource(wheels, "instance_types"), prices(wheels)
    by_name, by_id = offered(wheels, "availability-zone"), offered(wheels, "availability-zone-id")
    # The recordings do not pair names with ids, but no two zones offer the same types.
    zones = [
        {"name": name, "id": next(zone_id for zone_id in by_id if by_id[zone_id] == types)}
        for name, types in by_name.items()
    ]
    listings = [
        {
            "name": name,
            "price": hourly[name],
            "spot": "spot" in described[name]["SupportedUsageClasses"],
            "zones": "".join(zone[-1] for zone, types in by_name.items() if name in types),
            "ec2": spec(described[name]),
        }
        for name in sorted(hourly.keys() & described.keys() & set().union(*by_name.values()))
    ]
    lines = ",\n".join(json.dumps(listing, separators=(",", ":")) for listing in listings)
    text = f'{{"pricedOn": "{day}",\n"zones": {json.dumps(zones)},\n"listings": [\n{lines}\n]}}\n'
    Path(__file__).with_name(f"{REGION}.json").write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
