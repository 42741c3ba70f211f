#include "hub/api/access.h"

#include "common/testing/results.h"

namespace berth::hub {
namespace {

TEST(Roles, EachAddsToTheOneBeforeAndNamespacesLimitThemAll) {
  const UserToken tokens[] = {
      {.role = Role::kViewer, .namespaces = {"ml"}}, {.role = Role::kViewer},
      {.role = Role::kUser, .namespaces = {"ml"}},   {.role = Role::kUser},
      {.role = Role::kAdmin, .namespaces = {"ml"}},  {.role = Role::kAdmin}};
  // One letter for each of those tokens.
  const std::pair<Permission, const char*> cases[] = {
      {PermissionTo("list", {Kind::kClusterQueue}), "yyyyyy"},
      {PermissionTo("watch", {Kind::kJob, "ml"}), "yyyyyy"},
      {PermissionTo("list", {Kind::kJob}), "-y-y-y"},
      {PermissionOnDirectJobs("create", "ml"), "--yyyy"},
      {PermissionOnDirectJobs("delete", "other"), "---y-y"},
      {PermissionTo("patch", {Kind::kLocalQueue, "ml", "main"}), "----yy"},
      {PermissionTo("patch", {Kind::kNamespace, "", "ml"}), "-----y"},
      {PermissionTo("delete", {Kind::kWorker, "", "east"}), "-----y"},
      {PermissionOnTokens("list"), "-----y"},
  };
  for (const auto& [permission, want] : cases) {
    std::string got;
    for (const UserToken& token : tokens) got += RoleAllows(token, permission) ? 'y' : '-';
    EXPECT_EQ(got, want) << permission.Text();
  }
}

}  // namespace
}  // namespace berth::hub
