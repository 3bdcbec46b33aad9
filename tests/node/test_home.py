import json
import stat

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings

from radkit.node import keys
from radkit.node.home import Home, HomeError
from radkit.protocol.config import Config, ConfigError
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.signing import Signer
from tests.support.damage import damaged
from tests.support.vectors import vector

IDENTITY = vector("identity")
SEED = bytes.fromhex(IDENTITY["seed"])
KEY_TEXT = keys.private_key_text(Signer(SEED))


@pytest.fixture
def home(tmp_path):
    return Home.create(tmp_path / "home", "laptop", seed=SEED)


def test_a_new_home_has_radicles_files(home):
    home.pin_key(home.load_node_id())
    assert str(home.load_signer().nid) == IDENTITY["node_id"]
    assert home.key_path.read_text().splitlines()[1:-1] == IDENTITY["secret_file_base64_lines"]
    assert stat.S_IMODE(home.key_path.stat().st_mode) == 0o600
    assert home.public_key_path.read_text() == IDENTITY["public_file"]
    assert home.fingerprint_path.read_text() == IDENTITY["fingerprint_file"]
    assert home.load_config() == Config.new("laptop")
    assert "userAgent" not in json.loads(home.config_path.read_text())["node"]
    databases = sorted(str(path.relative_to(home.path)) for path in home.path.rglob("*.db"))
    assert databases == ["cobs/cache.db", "node/node.db", "node/notifications.db", "node/policies.db"]


def test_new_homes_get_different_keys(tmp_path):
    assert Home.create(tmp_path / "a", "a").load_node_id() != Home.create(tmp_path / "b", "b").load_node_id()


def test_a_home_is_never_overwritten(home):
    home.config_path.unlink()
    with pytest.raises(HomeError, match="already a home"):
        Home.create(home.path, "other")
    assert home.key_path.read_bytes() == KEY_TEXT


def test_a_bad_alias_leaves_nothing_behind(tmp_path):
    with pytest.raises(InvalidValueError, match="has a space"):
        Home.create(tmp_path / "home", "two words")
    assert not list(tmp_path.iterdir())


def test_a_missing_home_says_how_to_make_one(tmp_path):
    with pytest.raises(HomeError, match="radkit init"):
        Home(tmp_path / "nowhere").load_config()


def test_a_bad_configuration_is_named_by_its_path(home):
    home.config_path.write_text("")
    with pytest.raises(ConfigError, match=f"{home.config_path}: the file is empty"):
        home.load_config()
    home.config_path.write_bytes(b" " * (2 << 20))
    with pytest.raises(HomeError, match=f"{home.config_path}: .* over the limit"):
        home.load_config()


def test_a_passphrase_protects_the_key(tmp_path):
    home = Home.create(tmp_path / "home", "laptop", passphrase="open sésame", seed=SEED)
    assert max(map(len, home.key_path.read_text().splitlines())) == 70
    assert str(home.load_node_id()) == IDENTITY["node_id"]
    assert home.load_signer("open sésame").seed == SEED
    with pytest.raises(keys.PassphraseError, match=f"{home.key_path}: .*RAD_PASSPHRASE"):
        home.load_signer("")
    with pytest.raises(keys.PassphraseError, match=f"{home.key_path}: the passphrase is wrong"):
        home.load_signer("open barley")


def test_a_passphrase_that_is_not_needed_is_ignored(home):
    assert home.load_signer("left over").seed == SEED


def test_the_key_can_be_kept_elsewhere(home, tmp_path):
    home.key_path.rename(tmp_path / "key")
    assert home.load_signer(secret=tmp_path / "key").seed == SEED
    with pytest.raises(HomeError, match=f"{home.key_path}: No such file"):
        home.load_signer()


def test_a_key_saved_on_windows_reads_the_same():
    assert keys.read_signer(b"\xef\xbb\xbf" + KEY_TEXT.replace(b"\n", b"\r\n")).seed == SEED


def key_of_another_type():
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    return ec.derive_private_key(1, ec.SECP256R1()).private_bytes(*formats)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is empty"),
        (IDENTITY["public_file"].encode(), "is a public key"),
        (KEY_TEXT[:200], "END line is missing"),
        (KEY_TEXT.replace(b"AQEBAQEB", b"AQEBAgEB", 1), "do not match"),
        (key_of_another_type(), "of type 'ecdsa-sha2-nistp256'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_key_is_named(home, content, reason):
    home.key_path.write_bytes(content)
    with pytest.raises(keys.KeyFileError, match=f"{home.key_path}: .*{reason}"):
        home.load_signer()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(damaged([KEY_TEXT]))
def test_a_damaged_key_is_refused_or_still_the_same_key(content):
    try:
        signer = keys.read_signer(content)
    except keys.KeyFileError:
        return
    assert signer.seed == SEED


def test_another_key_than_the_first_is_refused(home):
    home.fingerprint_path.write_text(IDENTITY["fingerprint_file"] + "\r\n")
    home.pin_key(home.load_node_id())
    with pytest.raises(HomeError, match=f"{home.fingerprint_path}: this home belongs to"):
        home.pin_key(Signer(b"x" * 32).nid)


def test_one_node_at_a_time(home):
    with home.lock(), pytest.raises(HomeError, match="already running"), Home(home.path).lock():
        pass
    with home.lock():
        pass
