from radkit.git.publish import publish
from radkit.git.storage import Storage
from radkit.protocol.signing import Signer
from radkit.trace.tracer import Tracer
from tests.support.repos import Source


def test_storage_tells_whose_identity_has_moved(tmp_path, short_path):
    source = Source(tmp_path / "notes")
    source.commit({"README": "hello"})
    storage = Storage(short_path, Signer(bytes(32)), "laptop")
    rid = publish(storage, source.path).rid
    storage.scan(Tracer())
    source.commit({"README": "changed"})
    publish(storage, source.path)
    assert storage.revised() == set()
    publish(storage, source.path, description="A new identity revision")
    assert (storage.revised(), storage.revised()) == ({rid}, set())
    storage.close()
