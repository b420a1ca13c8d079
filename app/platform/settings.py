"""Settings, read from SEAMWATCH_* environment variables."""

import re
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SEAMWATCH_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("seamwatch-data")
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    timezone: ZoneInfo = ZoneInfo("Asia/Shanghai")
    """The site's zone, for times that carry none."""
    public_url: str | None = None
    """The console's address as people reach it, for the links in their messages."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    demo: Literal["off", "keyed", "open"] = "off"
    """Set by `seamwatch demo` for the processes that it starts: "open" needs no key."""

    @field_validator("database_url")
    @classmethod
    def _supported(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"sqlite:///(?!:memory:).|postgres(ql)?(\+\w+)?://", url.get_secret_value()):
            raise ValueError("it must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE")
        return url

    @field_validator("public_url")
    @classmethod
    def _linkable(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url):
            raise ValueError("it must be an address such as https://seamwatch.example.com")
        return url

    @property
    def is_demo(self) -> bool:
        return self.demo != "off"
