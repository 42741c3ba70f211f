#pragma once

#include <span>
#include <string_view>

// The files of this folder, compiled in.
namespace berth::schema {

// The file ledger/NNN_*.sql, whose `sql` brings a ledger to format NNN.
struct LedgerMigration {
  int format;
  std::string_view sql;
};

// In ascending order of format. The first creates the oldest supported format in an empty database.
std::span<const LedgerMigration> GetLedgerMigrations();

std::string_view CrdsYaml();
std::string_view VolcanoCrdsYaml();
std::string_view JobKindsYaml();
std::string_view OpenApiYaml();

}  // namespace berth::schema
