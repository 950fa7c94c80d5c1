"""The identity provider's key, and the two tokens that every call carries."""

import time

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

KEY_ID = "bench"
AGENT = "support-agent"
SCOPES = "catalog:read products:read services:read orders:read"


class Issuer:
    def __init__(self, url: str) -> None:
        self._url = url
        self._key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        public = RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        self.key_set = {"keys": [public | {"kid": KEY_ID, "use": "sig", "alg": "RS256"}]}
        self._sessions: dict[str, dict[str, str]] = {}

    def headers(self, customer: str) -> dict[str, str]:
        """A customer keeps the same tokens for the whole run, as in one conversation."""
        if customer not in self._sessions:
            agent = self._sign(aud="atf-agents", sub=AGENT)
            user = self._sign(aud="atf-user-context", sub="alice", sid="s-1", customer_id=customer)
            self._sessions[customer] = {"authorization": f"Bearer {agent}", "x-user-context": user}
        return self._sessions[customer]

    def _sign(self, **claims: str) -> str:
        now = int(time.time())
        usual = {"iss": self._url, "azp": AGENT, "scope": SCOPES, "iat": now, "exp": now + 3600}
        return jwt.encode(usual | claims, self._key, "RS256", {"kid": KEY_ID})
