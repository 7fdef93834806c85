"""The hash chain over a job's steps. The executor makes it and the client checks it."""

import hashlib
from collections.abc import Iterable
from typing import Any

from backporter_api.errors import Code, ExecutorError
from backporter_api.methods import method_of
from backporter_api.v1 import executor_pb2 as pb


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def message_hash(message: Any) -> str:
    """The hash of a request, or of a reply without its receipt."""
    bare = type(message)()
    bare.CopyFrom(message)
    if "receipt" in bare.DESCRIPTOR.fields_by_name:
        bare.ClearField("receipt")
    return sha256(bare.SerializeToString(deterministic=True))


def digest_of(receipt: pb.Receipt) -> str:
    hashes = receipt.request_sha256, receipt.reply_sha256, receipt.previous
    fields = (str(receipt.sequence), receipt.method, receipt.tree, *hashes)
    return sha256("\n".join(fields).encode())


def issue(previous: pb.Receipt | None, request: Any, reply: Any, tree: str) -> pb.Receipt:
    receipt = pb.Receipt(
        sequence=previous.sequence + 1 if previous else 1,
        method=method_of(request).name,
        tree=tree,
        request_sha256=message_hash(request),
        reply_sha256=message_hash(reply),
        previous=previous.digest if previous else "",
    )
    receipt.digest = digest_of(receipt)
    return receipt


def verify_chain(receipts: Iterable[pb.Receipt], after: pb.Receipt | None = None) -> None:
    """Raise BAD_REPLY unless each receipt follows the one before, from `after` or the start."""
    sequence, digest = (after.sequence, after.digest) if after else (0, "")
    for receipt in receipts:
        sequence += 1
        expected = sequence, digest, digest_of(receipt)
        if (receipt.sequence, receipt.previous, receipt.digest) != expected:
            raise ExecutorError(Code.BAD_REPLY, f"the receipt chain breaks at receipt {sequence}")
        digest = receipt.digest


def verify_reply(request: Any, reply: Any) -> None:
    """Raise BAD_REPLY unless the reply's receipt is for this request and this reply."""
    receipt = reply.receipt
    expected = method_of(request).name, message_hash(request), message_hash(reply)
    if (receipt.method, receipt.request_sha256, receipt.reply_sha256) != expected:
        raise ExecutorError(
            Code.BAD_REPLY, f"the receipt of {expected[0]} does not match its reply"
        )
