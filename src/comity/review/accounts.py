"""People, their passwords and their logins. Tokens are stored only as hashes."""

import hashlib
import math
import secrets
import threading
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from comity.errors import ComityError, InputError
from comity.review.schema import guesses, invitations, logins, users
from comity.review.stale import check_unchanged, version
from comity.review.store import Row, Store

ROLES = ("annotator", "moderator", "admin")  # Each may do all that the one before may.
LOGIN_SECONDS, LINK_SECONDS = 14 * 86400, 7 * 86400
SHORTEST_PASSWORD = 10
_FREE_GUESSES, _LONGEST_WAIT = 5, 900
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_HASHING = threading.Semaphore(2)  # Bounds the memory that a flood of guesses can take.


class TooManyGuessesError(ComityError):
    pass


@dataclass(frozen=True)
class User:
    id: int
    name: str
    role: str

    def may(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def invite(store: Store, role: str, user_id: int | None = None) -> str:
    """The token of a one-time link, which creates an account or resets that of `user_id`."""
    _check_role(role)
    token = secrets.token_urlsafe(32)
    row = {"role": role, "user_id": user_id, "expires": time.time() + LINK_SECONDS}
    with store.write() as db:
        db.execute(invitations.insert().values(token=_digest(token), **row))
    return token


def invite_back(store: Store, name: str) -> str:
    with store.read() as db:
        user = db.execute(sa.select(users).where(users.c.name == account_name(name))).first()
    if user is None:
        raise InputError(f"No account has the name {name!r}: check its spelling")
    return invite(store, user.role, user.id)


def invite_first_admin(store: Store) -> str | None:
    """While there is no account, each call gives a new link and ends the one before."""
    with store.write() as db:
        if db.scalar(sa.select(users.c.id).limit(1)):
            return None
        db.execute(invitations.delete())
    return invite(store, "admin")


def invitation(db: sa.Connection, token: str) -> sa.RowMapping:
    query = sa.select(invitations, users.c.name).outerjoin(users)
    valid = (invitations.c.token == _digest(token), invitations.c.expires > time.time())
    if found := db.execute(query.where(*valid)).mappings().first():
        return found
    raise InputError("This link has been used or has expired: ask an admin for a new one")


def open_invitations(db: sa.Connection) -> Sequence[Row]:
    """`token` is a link's hash, which names it and cannot be used as one."""
    query = sa.select(invitations, users.c.name).outerjoin(users).order_by(invitations.c.expires)
    return db.execute(query.where(invitations.c.expires > time.time())).all()


def withdraw(store: Store, hashed: str) -> None:
    with store.write() as db:
        if not db.execute(invitations.delete().where(invitations.c.token == hashed)).rowcount:
            raise InputError("That link has been used or withdrawn already: reload the page")


def accept(store: Store, token: str, name: str, password: str) -> str:
    """Use up a link, and give the token of a login."""
    with store.read() as db:
        invitation(db, token)
    name, hashed = account_name(name), _hash(password)
    with store.write() as db:
        link = invitation(db, token)
        db.execute(invitations.delete().where(invitations.c.token == link["token"]))
        if link["user_id"]:
            db.execute(guesses.delete().where(guesses.c.name == _digest(link["name"])))
            return _set_password(db, link["user_id"], hashed)
        if not (0 < len(name) <= 60 and name.isprintable()) or ":" in name:
            raise InputError("Choose a name of 1 to 60 characters, without a colon")
        if db.scalar(sa.select(users.c.id).where(users.c.name == name)):
            raise InputError(f"The name {name} is taken: choose another")
        new = users.insert().values(name=name, role=link["role"], password=hashed, active=True)
        return _new_login(db, db.execute(new.returning(users.c.id)).scalar_one())


def log_in(store: Store, name: str, password: str) -> str:
    with _verified(store, account_name(name), password) as (db, user_id):
        return _new_login(db, user_id)


def log_out(store: Store, token: str) -> None:
    with store.write() as db:
        db.execute(logins.delete().where(logins.c.token == _digest(token)))


def change_password(store: Store, user: User, old: str, new: str) -> str:
    """Ends the user's other logins."""
    hashed = _hash(new)
    with _verified(store, user.name, old) as (db, user_id):
        return _set_password(db, user_id, hashed)


def logged_in(store: Store, token: str) -> tuple[User | None, str | None]:
    """The user, and any notice that waits for their next page."""
    query = sa.select(users.c.id, users.c.name, users.c.role, logins.c.notice).join(logins)
    valid = (logins.c.token == _digest(token), logins.c.expires > time.time(), users.c.active)
    with store.read() as db:
        row = db.execute(query.where(*valid)).first()
    return (User(row.id, row.name, row.role), row.notice) if row else (None, None)


def set_notice(store: Store, token: str, notice: str | None) -> None:
    with store.write() as db:
        db.execute(logins.update().where(logins.c.token == _digest(token)).values(notice=notice))


def change_user(store: Store, user_id: int, role: str, active: bool, seen: str) -> None:
    _check_role(role)
    with store.write() as db:
        now = db.execute(sa.select(*users.c["role", "active"]).where(users.c.id == user_id)).first()
        check_unchanged(seen, version(*now or ()), "this account")
        db.execute(users.update().where(users.c.id == user_id).values(role=role, active=active))
        if not db.scalar(sa.select(users.c.id).where(users.c.role == "admin", users.c.active)):
            raise InputError("That would leave no admin: make someone else an admin first")
        if not active:
            _end_access(db, user_id)


@contextmanager
def _verified(store: Store, name: str, password: str) -> Iterator[tuple[sa.Connection, int]]:
    """A transaction in which the password is still right, and its user's id.

    A guess is counted before it is checked, so parallel guesses gain nothing.
    """
    account = sa.select(users).where(users.c.name == name, users.c.active)
    key, now = _digest(name), time.time()
    with store.write() as db:
        db.execute(guesses.delete().where(guesses.c.time < now - 86400))
        past = db.execute(guesses.delete().where(guesses.c.name == key).returning(guesses))
        _, count, last = past.first() or (key, 0, now)
        wait = last + min(5 * 2 ** (count - _FREE_GUESSES), _LONGEST_WAIT) - now
        if count >= _FREE_GUESSES and wait > 0:
            raise TooManyGuessesError(
                f"Too many wrong passwords: try again in {math.ceil(wait)} seconds"
            )
        db.execute(guesses.insert().values(name=key, count=count + 1, time=now))
        user = db.execute(account).first()
    try:
        with _HASHING:
            _HASHER.verify(user.password if user else _decoy(), password)
    except VerificationError:
        user = None
    with store.write() as db:
        if user is None or not db.scalar(account.where(users.c.password == user.password)):
            raise InputError("The name or the password is wrong")
        db.execute(guesses.delete().where(guesses.c.name == key))
        yield db, user.id


def _set_password(db: sa.Connection, user_id: int, hashed: str) -> str:
    db.execute(users.update().where(users.c.id == user_id).values(password=hashed))
    _end_access(db, user_id)
    return _new_login(db, user_id)


def _end_access(db: sa.Connection, user_id: int) -> None:
    for table in (logins, invitations):
        db.execute(table.delete().where(table.c.user_id == user_id))


def _new_login(db: sa.Connection, user_id: int) -> str:
    token, now = secrets.token_urlsafe(32), time.time()
    db.execute(logins.delete().where(logins.c.expires < now))
    row = {"token": _digest(token), "user_id": user_id, "expires": now + LOGIN_SECONDS}
    db.execute(logins.insert().values(row))
    return token


def _hash(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"Choose a password of at least {SHORTEST_PASSWORD} characters")
    with _HASHING:
        return _HASHER.hash(password)


@cache
def _decoy() -> str:
    """An unknown name takes as long to refuse as a wrong password."""
    return _HASHER.hash(secrets.token_hex())


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise InputError(f"{role!r} is not a role: choose from {', '.join(ROLES)}")


def account_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
