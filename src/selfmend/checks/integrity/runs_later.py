"""The files that other programs run or obey later, with the user's rights and outside any check.

Each is a glob as in .gitignore, in lower case, and counts at any depth.
"""

import json
from contextlib import suppress

_GIT = """
    .gitattributes .gitmodules .gitconfig .lfsconfig .gitreview codeowners .*ignore
"""
_HOOKS = """
    .husky .huskyrc* husky.config.* .githooks .git-hooks .git_hooks githooks git-hooks
    .hooks .pre-commit-config.* .pre-commit-hooks.* prek.toml hk.pkl .overcommit.y*ml
    lefthook*.y*ml lefthook*.toml lefthook*.json* .lefthook* .lintstagedrc* lint-staged.config.*
    .simple-git-hooks.* simple-git-hooks.* .commitlintrc* commitlint.config.* .cargo-husky
    .rusty-hook.toml captainhook.json grumphp.yml*
    pre-commit pre-push pre-rebase pre-merge-commit prepare-commit-msg commit-msg
    post-commit post-checkout post-merge post-rewrite
"""
_CI = """
    .github .gitea .forgejo .gitlab *.gitlab-ci.y*ml .circleci .travis.y*ml jenkinsfile
    jenkinsfile.* *.jenkinsfile .jenkins azure-pipelines*.y*ml .azure-pipelines* .azuredevops
    .vsts-ci.y*ml .pipelines bitbucket-pipelines.y*ml .buildkite buildkite.y*ml .drone.*
    .woodpecker* appveyor.y*ml .appveyor.y*ml .cirrus.* .semaphore .teamcity .tekton .harness
    .builds .build.yml cloudbuild*.y*ml cloudbuild*.json buildspec*.y*ml codemagic.y*ml
    bitrise.y*ml codefresh.y*ml codeship-*.y*ml bamboo-specs .zuul.y*ml .zuul.d zuul.d
    .taskcluster.yml wercker.yml screwdriver.y*ml .ci action.y*ml .readthedocs.y*ml netlify.toml
    vercel.json renovate.json* .renovaterc* .mergify.y*ml .dependabot
"""
_CODING_CLIENTS = """
    .claude .claude.json .claude-plugin claude.md claude.local.md .mcp.json .codex .agents .agent
    agents.md agents.override.md agent.md .gemini gemini.md .qwen qwen.md .cursor .cursorrules
    .windsurf .windsurfrules .codeium .clinerules .cline .roo .roorules* .roomodes .kilocode
    .continue .continuerc.json .continuerules .aider* .opencode opencode.json* .amazonq .kiro
    .junie .augment .augment-guidelines .goose .goosehints .openhands .devin .trae .factory .amp
    .crush.json crush.json warp.md .rules copilot-instructions.md .aiexclude
"""
_EDITORS = """
    .vscode *.code-workspace .idea *.iml .run .fleet .vs .zed .helix *.sublime-project
    .editorconfig .exrc .vimrc .lvimrc .nvimrc .nvim.lua .lazy.lua .neoconf.json .vim
    .dir-locals*.el .devcontainer .devcontainer.json .gitpod.y*ml .replit
"""
_SHELLS = """
    .envrc .envrc.* .direnv .autoenv* mise.toml mise.*.toml .mise.toml .mise.*.toml .mise .rtx.toml
    .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .gdbinit .lldbinit .pdbrc .rprofile
"""
_SELFMEND = "selfmend.toml .selfmend*"

RUNS_LATER = " ".join([_GIT, _HOOKS, _CI, _CODING_CLIENTS, _EDITORS, _SHELLS, _SELFMEND]).split()
_HOOK_KEYS = ("husky", "simple-git-hooks", "gitHooks", "lint-staged", "pre-commit", "pre-push")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "preprepare", "prepare", "postprepare")


def package_hooks(content: bytes | None) -> dict[str, object]:
    """The parts of a package.json that git or an install will run."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        package = json.loads(content or "{}")
        parts = [(package, _HOOK_KEYS), (package.get("scripts") or {}, _INSTALL_SCRIPTS)]
        return {key: table[key] for table, keys in parts for key in keys if key in table}
    return {}
