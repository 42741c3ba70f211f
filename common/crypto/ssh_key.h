#pragma once

#include <string>

namespace berth {

struct SshKey {
  std::string private_pem;
  std::string public_line;  // As authorized_keys has it.
};

// RSA, of 2,048 bits, which every OpenSSH in a training image takes.
SshKey NewSshKey();

}  // namespace berth
