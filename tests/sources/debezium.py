"""A shop in real Postgres, whose changes real Kafka Connect and Debezium write to Kafka in each of their forms."""

import os
import random
import shutil
import subprocess
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from herdless.stack.cache import cached
from herdless.stack.jars import class_path, download, parse_pins
from herdless.stack.ports import LOOPBACK, free_port
from herdless.stack.programs import JAVA, find_program
from herdless.stack.server import Server
from tests.support.servers import DOWNLOADS, unavailable, wait_until

WITHOUT_SCHEMAS = {"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"}
FLATTENED = {"transforms": "flatten", "transforms.flatten.type": "io.debezium.transforms.ExtractNewRecordState"}
FORMS = {
    "wrapped": {},
    "bare": WITHOUT_SCHEMAS,
    "flat-wrapped": FLATTENED | {"time.precision.mode": "nanoseconds"},
    "flat-bare": FLATTENED | WITHOUT_SCHEMAS | {"transforms.flatten.delete.tombstone.handling.mode": "rewrite"},
}
"""How each connector differs from the defaults."""

TABLES = """
create table products (id text primary key, title text not null, category text, listed boolean not null);
create table reviews (
    id serial primary key, customer_id int not null, product_id text not null, stars numeric(2, 1),
    status text not null, created_at timestamp, written_on date not null, body text,
    unique (customer_id, product_id)
);
alter table reviews alter body set storage external;
"""
PRODUCTS, CUSTOMERS, LAST_ROWS = 8, 60, 8


class Postgres(Server):
    name = "Postgres"
    started_line = b"database system is ready to accept connections"

    def __init__(self, folder):
        super().__init__(folder, free_port())
        if not shutil.which("pg_config"):
            unavailable("Postgres is not installed: Debian's and conda-forge's package is postgresql")
        self.programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())

    def prepare(self):
        user = []
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(self.folder, "nobody")
            user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        create = [
            *user,
            self.programs / "initdb",
            "--username=shop",
            "--auth=trust",
            "--no-sync",
            "--no-locale",
            "data",
        ]
        subprocess.run([*create, "--encoding=UTF8"], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        options = [f"--listen_addresses={LOOPBACK}", f"--port={self.port}", "--unix_socket_directories="]
        return [*user, self.programs / "postgres", "-D", "data", *options, "--wal_level=logical", "--fsync=off"]

    def sql(self, text):
        """The rows that it selects, as lists of texts."""
        address = f"postgresql://shop@{LOOPBACK}:{self.port}/postgres"
        client = [self.programs / "psql", "--no-psqlrc", "-qAt", "--set=ON_ERROR_STOP=1", address]
        return [line.split("|") for line in subprocess.check_output(client, input=text, text=True).splitlines()]


@contextmanager
def running_postgres():
    # Not in pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        try:
            yield server.start()
        finally:
            server.kill()


class Connect(Server):
    """A connector for each form. Its topics are PREFIX-FORM.public.TABLE."""

    name = "Kafka Connect"
    started_line = b"Kafka Connect started"

    def __init__(self, folder, kafka, postgres, prefix):
        super().__init__(folder, free_port())
        self.kafka, self.postgres, self.prefix = kafka, postgres, prefix

    def prepare(self):
        pins = parse_pins(Path(__file__).with_name("connect-jars.txt").read_text())
        version = next(jar.version for jar in pins if jar.artifact == "debezium-connector-postgres")
        jars = cached(
            DOWNLOADS.cache_dir / f"debezium-{version}",
            f"Kafka Connect and Debezium {version}",
            lambda folder: download(pins, DOWNLOADS.maven_repository, folder),
        )
        files = {
            "worker": {
                "bootstrap.servers": self.kafka,
                "listeners": f"http://{LOOPBACK}:{self.port}",
                "key.converter": "org.apache.kafka.connect.json.JsonConverter",
                "value.converter": "org.apache.kafka.connect.json.JsonConverter",
                "offset.storage.file.filename": "offsets",
                "offset.flush.interval.ms": 1000,
                "plugin.discovery": "service_load",
            }
        }
        files |= {form: self._connector(form) for form in FORMS}
        for name, properties in files.items():
            (self.folder / name).write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        java = [find_program(JAVA, DOWNLOADS), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        libraries = os.pathsep.join([class_path(DOWNLOADS), str(jars / "*")])
        return [*java, "-cp", libraries, "org.apache.kafka.connect.cli.ConnectStandalone", *files]

    def _connector(self, form):
        return {
            "name": form,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": LOOPBACK,
            "database.port": self.postgres.port,
            "database.user": "shop",
            "database.dbname": "postgres",
            "slot.name": form.replace("-", "_"),
            "publication.name": form.replace("-", "_"),
            "topic.prefix": f"{self.prefix}-{form}",
            "topic.creation.default.partitions": 2,
            "topic.creation.default.replication.factor": 1,
            "key.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        } | FORMS[form]

    def topic(self, form, table):
        return f"{self.prefix}-{form}.public.{table}"

    def wait_until_streaming(self):
        active = "select count(*) from pg_stat_replication where state = 'streaming'"
        wait_until(lambda: self.postgres.sql(active) == [[str(len(FORMS))]], f"the snapshots: see {self.log}", 600)


class Shop:
    """Random changes to the tables, and what SQL says of the result."""

    def __init__(self, postgres, seed):
        self.sql, self.random, self.reviews = postgres.sql, random.Random(seed), 0
        products = [f"('p{number}', 'Product {number}', 'kind{number % 3}', true)" for number in range(PRODUCTS)]
        self.sql(f"{TABLES} insert into products values {', '.join(products)};")
        self.sql("\n".join(self._insert() for _ in range(40)))

    def change(self, count):
        kinds = [self._insert] * 4 + [self._edit, self._moderate] * 2
        kinds += [self._move, self._give_away, self._renumber, self._unrate, self._delete, self._change_product]
        self.sql("\n".join(self.random.choice(kinds)() for _ in range(count)))

    def finish(self):
        """Change both tables in ways that a reader can wait for, in every partition."""
        for number in range(LAST_ROWS):
            self.sql(
                f"insert into products values ('last{number}', 'Last', null, true);"
                f"insert into reviews values ({10**8 + number}, 0, 'last{number}', 3, 'approved', now(), now(), null);"
            )

    def truth(self):
        histograms = defaultdict(lambda: [0] * 9)
        counted = (
            "select product_id, stars, count(*) from reviews where status = 'approved' and stars > 0 group by 1, 2"
        )
        for product, stars, count in self.sql(counted):
            histograms[product][round(2 * float(stars)) - 2] = int(count)
        listed = self.sql("select id, title from products where listed")
        return {"histograms": dict(histograms), "titles": dict(listed)}

    def _insert(self):
        self.reviews += 1
        created = f"timestamp '2024-03-14 15:09:26.535897' + interval '{self.random.randrange(10**7)} seconds'"
        # A body this long is stored apart, and Debezium then leaves it out of an update.
        body = "repeat('So good. ', 300)" if self.random.random() < 0.05 else "'Fine'"
        row = [self._customer(), self._product(), self._stars(), self._status(), created, created, body]
        return f"insert into reviews values (default, {', '.join(row)}) on conflict do nothing;"

    def _edit(self):
        return self._update(f"stars = {self._stars()}")

    def _unrate(self):
        return self._update("stars = null")

    def _moderate(self):
        return self._update(f"status = {self._status()}")

    def _move(self):
        return self._update(f"product_id = {self._product()}")

    def _give_away(self):
        return self._update(f"customer_id = {self._customer()}")

    def _renumber(self):
        self.reviews += 1
        return self._update("id = default")

    def _delete(self):
        return f"delete from reviews where id = {self.random.randint(1, self.reviews)};"

    def _update(self, change):
        update = f"update reviews set {change} where id = {self.random.randint(1, self.reviews)}"
        return f"do $$ begin {update}; exception when unique_violation then null; end $$;"

    def _change_product(self):
        product, title = self._product(), f"'Edition {self.random.randrange(100)}'"
        return self.random.choice(
            [
                f"update products set title = {title} where id = {product};",
                f"update products set listed = not listed where id = {product};",
                f"delete from products where id = {product};",
                f"insert into products values ({product}, {title}, 'kind0', true) on conflict do nothing;",
            ]
        )

    def _customer(self):
        return str(self.random.randint(1, CUSTOMERS))

    def _product(self):
        return f"'p{self.random.randrange(PRODUCTS)}'"

    def _stars(self):
        return str(self.random.randint(2, 10) / 2)

    def _status(self):
        return self.random.choice(["'approved'"] * 3 + ["'pending'", "'rejected'"])
