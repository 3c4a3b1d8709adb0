"""Appending and erasing on Spark. A build of the same files is the oracle."""

import evtok
import evtok.spark
from tests.updating.support import Shop


def test_appending_and_erasing(spark, tmp_path):
    shop = Shop(tmp_path, output={"shards": 3})
    shop.add_day([*range(60)] * 2)
    shop.build()
    shop.add_day(range(55, 65))
    evtok.spark.append(shop.spec, shop.out, spark, tasks=3)
    shop.assert_as_built()
    evtok.spark.erase(shop.out, [3, 99], spark, tasks=3)
    batches = evtok.open(shop.out).batches("all")
    left = {int(entity) for batch in batches for entity in batch["entity_ids"]}
    assert left == set(range(65)) - {3}
