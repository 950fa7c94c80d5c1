"""The connector's protocol: verify a message's grant, do what it says, and answer.

`handler` is the Lambda function, and server.py serves the same over HTTP. Both take ATF_URL,
BILLING_URL and BILLING_API_KEY from the environment. docs/custom-tools.md is a walk through.
"""

import functools
import json
import logging
import os
import uuid
from dataclasses import dataclass
from http import HTTPStatus

import jwt
from billing import INTENTS, TIMEOUT_SECONDS, Billing, Json, Refused

NAME = "billing-executor"

log = logging.getLogger(NAME)


def reply(to: Json, message_type: str, **fields: Json) -> tuple[HTTPStatus, Json]:
    return HTTPStatus.OK, {
        "protocol_version": "v1",
        "message_type": message_type,
        "message_id": f"m-{uuid.uuid4()}",
        "correlation_id": to.get("correlation_id"),
        "task_id": to.get("task_id"),
        **fields,
    }


def refusal(to: Json, cause: Refused) -> tuple[HTTPStatus, Json]:
    return reply(to, "REJECT", error={"category": cause.category, "message": str(cause)})


@dataclass(frozen=True)
class Executor:
    facade_url: str
    keys: jwt.PyJWKClient
    billing: Billing

    def verify(self, grant: str) -> Json:
        """Anybody can post a message. Only what its grant says is the facade's word."""
        key = self.keys.get_signing_key_from_jwt(grant)
        claims = jwt.decode(
            grant,
            key.key,
            algorithms=["EdDSA"],
            issuer=self.facade_url,
            audience=NAME,
            options={"require": ["exp", "sub", "intent", "task"]},
        )
        # A function that agents can reach holds the read key, so the intent alone proves nothing.
        # Only the key whose id starts with "action-" says that a person has approved.
        permission, _ = INTENTS.get(claims["intent"], (None, None))
        if str(key.key_id).partition("-")[0] != permission:
            raise jwt.InvalidTokenError("the grant does not permit its intent")
        return claims

    def answer(self, body: str | bytes) -> tuple[HTTPStatus, Json]:
        try:
            message = json.loads(body)
            grant = self.verify(message["grant"])
            if message["task_id"] != grant["sub"]:
                raise jwt.InvalidTokenError("the grant is for another task")
        except jwt.PyJWKClientConnectionError as error:
            log.warning("cannot fetch the facade's keys: %r", error)
            return refusal(message, Refused("temporarily_unavailable", "Try again later."))
        except (jwt.PyJWTError, KeyError, TypeError, ValueError) as error:
            log.warning("refused a message: %r", error)
            return HTTPStatus.FORBIDDEN, {"error": "Forbidden"}

        _, work = INTENTS[grant["intent"]]
        try:
            result = work(self.billing, grant["sub"], grant["task"])
        except Refused as refused:
            return refusal(message, refused)
        except (OSError, KeyError, ValueError) as error:
            # It may have been done, so this is no REJECT. The facade asks the look-up.
            log.error("%s: the billing system gave no usable answer: %r", grant["sub"], error)
            return HTTPStatus.BAD_GATEWAY, {"error": "The outcome is not known."}
        log.info("%s: %s", grant["sub"], grant["intent"])
        return reply(message, "RESPONSE", result=result)


@functools.cache
def configured() -> Executor:
    url = os.environ["ATF_URL"].rstrip("/")
    keys = jwt.PyJWKClient(f"{url}/.well-known/jwks.json", timeout=TIMEOUT_SECONDS)
    billing = Billing(os.environ["BILLING_URL"].rstrip("/"), os.environ["BILLING_API_KEY"])
    return Executor(url, keys, billing)


def handler(event: Json, _context: object) -> Json:
    status, reply = configured().answer(event.get("body") or "")
    return {"statusCode": status.value, "body": json.dumps(reply)}
