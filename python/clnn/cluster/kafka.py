"""Sends a file's results to Kafka in one transaction. Cameras' go through clpublish."""

import json
from pathlib import Path

from confluent_kafka import KafkaException, Producer

from clnn.cluster.job import Kafka
from clnn.errors import Error

TIMEOUT_SECONDS = 60


def send_whole(kafka: Kafka, key: str, results: Path) -> None:
    settings = {
        "bootstrap.servers": kafka.address,
        # A second attempt has the same id, which aborts what is left of the first.
        "transactional.id": f"clnn/{kafka.topic}/{key}",
        # The broker's default limit. A long video has many lines.
        "transaction.timeout.ms": 15 * 60 * 1000,
    }
    if kafka.config:
        settings |= json.loads(kafka.config.read_text(encoding="utf-8-sig"))
    try:
        producer = Producer(settings)
        producer.init_transactions(TIMEOUT_SECONDS)
        producer.begin_transaction()
        with results.open("rb") as lines:
            for line in lines:
                while not offer(producer, kafka.topic, key, line.rstrip(b"\n")):
                    producer.poll(1)
        producer.commit_transaction()
    except KafkaException as error:
        raise Error(f"Kafka at {kafka.address}: {error.args[0].str()}") from None


def offer(producer: Producer, topic: str, key: str, message: bytes) -> bool:
    """False while the producer's queue is full."""
    try:
        producer.produce(topic, message, key)
    except BufferError:
        return False
    return True
