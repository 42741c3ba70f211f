// The ledgers that each format's own hub wrote, by integration/keep_ledger.py.

#include <format>

#include "common/base/text.h"
#include "common/testing/surroundings.h"
#include "hub/engine/engine.h"
#include "hub/ledger/ledger.h"
#include "hub/ledger/reader.h"
#include "schema/embedded.h"

namespace berth::hub {
namespace {

std::vector<std::string> Column(Database& db, const char* sql) {
  std::vector<std::string> values;
  for (Rows rows = db.Query(sql); rows.Next();) values.push_back(rows.Text());
  return values;
}

// For each table, a query that gives its rows in the columns that it has now.
constexpr const char* kQueries = R"sql(
    SELECT 'SELECT json_array(' || group_concat(c.name) || ') FROM ' || t.name || ' ORDER BY 1'
    FROM sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table' GROUP BY t.name)sql";

std::vector<std::string> RowsBy(const std::vector<std::string>& queries, const Path& file) {
  const auto db = Must(Database::Open(file, /*writable=*/false));
  std::vector<std::string> rows;
  for (const std::string& query : queries)
    std::ranges::copy(Column(*db, query.c_str()), std::back_inserter(rows));
  Must(db->status());
  return rows;
}

class KeptLedger : public ::testing::TestWithParam<int> {
 protected:
  KeptLedger() {
    const auto db = Must(Database::Open(file_, /*writable=*/true));
    db->RunScript(Must(ReadFile(std::format("schema/ledger/kept/{}.sql", GetParam()))));
    EXPECT_THAT(Column(*db, "PRAGMA user_version"), ElementsAre(std::to_string(GetParam())));
    hub_id_ = Column(*db, "SELECT id FROM hub").at(0);
    written_at_ = Instant(Duration(std::stoll(Column(*db, "SELECT max(at) FROM events").at(0))));
    queries_ = Column(*db, kQueries);
    Must(db->status());
  }

  TempFolder folder_;
  const Path file_ = folder_.path() / "ledger.db";
  std::string hub_id_;
  Instant written_at_;
  std::vector<std::string> queries_;
};

TEST_P(KeptLedger, LosesNoRowAsItIsMigrated) {
  const std::vector<std::string> before = RowsBy(queries_, file_);
  Ledger ledger = Must(Ledger::Open(file_, hub_id_));
  EXPECT_GT(before.size(), 40);
  EXPECT_EQ(RowsBy(queries_, file_), before);
  EXPECT_EQ(Must(ledger.ReadTerm()), 0);
}

TEST_P(KeptLedger, HasTheColumnsOfANewLedgerAfterMigration) {
  const std::vector<std::string> column_query = {R"sql(
      SELECT json_array(t.name, c.cid, c.name, c.type, c."notnull", c.dflt_value, c.pk)
      FROM sqlite_schema AS t, pragma_table_info(t.name) AS c ORDER BY 1)sql"};
  const Path new_file = folder_.path() / "new.db";
  const Ledger migrated_ledger = Must(Ledger::Open(file_, hub_id_));
  const Ledger new_ledger = Must(Ledger::Open(new_file, hub_id_));
  EXPECT_EQ(RowsBy(column_query, file_), RowsBy(column_query, new_file));
}

TEST_P(KeptLedger, StartsAHubThatKnowsAllThatItsOwnDid) {
  Ledger ledger = Must(Ledger::Open(file_, hub_id_));
  Engine engine({}, {.now = [&] { return written_at_ + 1s; },
                     .commit = [](auto&&...) {},
                     .wake_at = [](auto) {}});
  Must(engine.Restore(Must(ledger.Load())));
  std::vector<std::string> jobs;
  for (const ObjectKey& key : engine.KeysOf(Kind::kJob))
    jobs.push_back(std::format("{} {}", key.name, kJobStateNames[StateOf(*engine.FindJob(key))]));
  EXPECT_THAT(jobs,
              ElementsAre("done Complete", "runs Running", "suspended Suspended", "waits Pending"));
  const QueueStatus queue = engine.core().StatusOfQueue({Kind::kClusterQueue, "", "team"});
  EXPECT_EQ(AmountOf(queue.usage, FlavorResource{"standard", "cpu"}).Decimal(), "2");
  EXPECT_TRUE(engine.CredentialOf("east")->joined());
  EXPECT_EQ(engine.tokens().begin()->second.name, "ci");
  EXPECT_NE(engine.Find({Kind::kConfigMap, "ml", "settings"}), nullptr);

  LedgerReader reader = Must(LedgerReader::Open(file_));
  EXPECT_EQ(Must(reader.HistoryOf({Kind::kJob, "ml", "done"})).events.back().reason, "Completed");
  EXPECT_THAT(Must(reader.Get({Kind::kJob, "ml", "waits"})).manifest, HasSubstr("sleep infinity"));
}

INSTANTIATE_TEST_SUITE_P(EachFormat, KeptLedger,
                         ::testing::Range(schema::GetLedgerMigrations().front().format,
                                          schema::GetLedgerMigrations().back().format + 1));

}  // namespace
}  // namespace berth::hub
