#include "hub/api/backups.h"

#include <fcntl.h>
#include <unistd.h>

#include <format>

#include "common/system/clock.h"
#include "hub/ledger/backup.h"

namespace berth::hub {
namespace {

constexpr uintmax_t kRoomToSpareBytes = uintmax_t{64} << 20;
constexpr size_t kBackupChunkBytes = size_t{256} << 10;

// The file has no name by then, so nothing is left if the hub dies while it sends it.
Status MakeAndOpen(const Path& ledger, const BackupLabel& label, Descriptor& into) {
  const Path file = ledger.parent_path() / "backup.partial";
  const Status written = WriteBackup(ledger, label, file);
  into = Descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  ::unlink(file.c_str());
  BERTH_TRY(written);
  return into.valid() ? Status() : Error{Code::kInternal, "cannot open " + file.string()};
}

// After a failed read the client gets too few bytes, and knows that by SQLite's header.
void SendRest(const ExchangePtr& exchange, const std::shared_ptr<Descriptor>& file) {
  std::string chunk(kBackupChunkBytes, 0);
  const ssize_t count = ::read(file->get(), chunk.data(), chunk.size());
  if (count <= 0) return exchange->EndStream();
  chunk.resize(count);
  exchange->SendChunk(chunk, [exchange, file] { SendRest(exchange, file); });
}

}  // namespace

Status Backups::Take(const Call& call) {
  BERTH_TRY(services_.CheckIsTheAdmin(call, "backup", "Hub"));
  if (!under_way_.expired()) return Error{Code::kConflict, "another backup is under way"};
  const LedgerReading ledger = services_.monitor.ReadLedger();
  if (ledger.disk_free_bytes.value_or(UINTMAX_MAX) < ledger.bytes + kRoomToSpareBytes) {
    return Error{Code::kConflict,
                 std::format("the hub's disk needs {} MiB free, for a copy of the ledger",
                             (ledger.bytes + kRoomToSpareBytes) >> 20)};
  }
  services_.audit.Record(call.caller, {{"backup", "Hub", "", "", "requested"}});
  const auto file = std::make_shared<Descriptor>();
  under_way_ = file;
  services_.reads.OffloadLong(
      [file, path = ledger_file_, label = BackupLabel{identity_.Encode(), WallClock()}](
          LedgerReader& /*reader*/) { return MakeAndOpen(path, label, *file); },
      [call, file](const Status& made) {
        if (!made) return call.Reply(made.error().In("cannot make the backup"));
        call.exchange->StartStream({200, {{"Content-Type", "application/vnd.sqlite3"}}}, [] {});
        SendRest(call.exchange, file);
      });
  return {};
}

}  // namespace berth::hub
