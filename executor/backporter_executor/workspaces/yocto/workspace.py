"""A recipe in a Yocto build directory as a workspace."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from backporter_api.errors import Code, ExecutorError
from backporter_api.ids import is_cve
from backporter_executor.base.findings import Finding
from backporter_executor.base.watch import Watch
from backporter_executor.checks.model import Checker, NoChecks
from backporter_executor.fixes.model import Fix, Layout
from backporter_executor.git.objects import person_of
from backporter_executor.git.repository import Repository
from backporter_executor.git.store import Store
from backporter_executor.workspaces.commit_pages import link_to
from backporter_executor.workspaces.mirrors import mirrors_for
from backporter_executor.workspaces.model import Base, Delivery, JobContext, Published
from backporter_executor.workspaces.yocto import (
    claims,
    export,
    message,
    placing,
    ptest_image,
    src_uri,
    statuses,
)
from backporter_executor.workspaces.yocto.bitbake import Bitbake
from backporter_executor.workspaces.yocto.checker import RecipeChecker
from backporter_executor.workspaces.yocto.checkouts import (
    identity_remarks,
    is_made_by_kas,
    pin_remarks,
)
from backporter_executor.workspaces.yocto.devtool.checkout import checkout_of, checkouts_in
from backporter_executor.workspaces.yocto.layer import Layer, LayerCommit
from backporter_executor.workspaces.yocto.proof import PatchProof
from backporter_executor.workspaces.yocto.recipe import Recipe, check_name
from backporter_executor.workspaces.yocto.source import clones_of, record_base
from backporter_executor.workspaces.yocto.stage import UNPACKED, RecipeStage
from backporter_executor.workspaces.yocto.statements import read_text, to_bytes


class RecipeWorkspace:
    def __init__(self, context: JobContext, build_dir: Path) -> None:
        self._context, self._name = context, check_name(context.request.recipe)
        self._build_dir = build_dir.resolve()
        self._bitbake = Bitbake(context, self._build_dir)
        self._stage = RecipeStage(self._bitbake, context.job_dir)
        self._facts, self._source = context.job_dir / "recipe.json", context.job_dir / "source.git"
        self._links: dict[str, str] = {}

    def prepare(self, watch: Watch) -> Base:
        self._check_request()
        dismissal = self._context.request.dismissal
        with self._bitbake.area.turn(watch):
            recipe = self._adopt(self._stage.read(self._name, watch))
            purl = recipe.purl  # scanners know gcc, and not gcc-source
            if recipe.source_recipe and not (self._claims() or dismissal):
                recipe = self._follow_to_source(watch)
            if (found := self._claims()) or dismissal:
                return self._base_without_source(found, purl)
            refuse_unworkable(recipe)
            self._refuse_impossible_checks()
            self._allow_for_devtool()
            if self._commits_to_layer:
                self._refuse_list_shared_with_devtool()
                self._layer.refuse_obstacles([self._destination.file], recipe.inputs)
            self._stage.unpack(recipe, watch)
            commit = record_base(self._source, self._recipe, with_source=True)
        return Base(commit, layout=self._layout, findings=(*self._remarks(),), purl=purl)

    def base_for(self, store: Store, base: Base, fixes: Sequence[Fix], watch: Watch) -> Base:
        request = self._context.request
        if base.settled or request.dismissal:
            return base
        with self._bitbake.area.turn(watch):
            if not (folder := self._folder_for(store, fixes, watch)):
                return base
            recipe = self._adopt(self._recipe.model_copy(update={"patch_folder": folder}))
            if request.strip_prefix or request.path_map:
                problem = f"the fix needs {recipe.patch_options[1:]}, and your paths are for S"
                raise ExecutorError(Code.INVALID_ARGUMENT, f"{problem}: drop the entry's transfer")
            commit = record_base(self._source, recipe, with_source=True)
        text = f"paths are from another folder than S, so SRC_URI gets {recipe.patch_options}"
        remark = Finding("PATCHDIR", "", text, about_code=False)
        return replace(base, commit=commit, layout=self._layout, findings=(*base.findings, remark))

    @cached_property
    def repository(self) -> Repository:
        return Repository.open(self._source)

    @property
    def identity(self) -> tuple[str, str]:
        with contextlib.suppress(ExecutorError):  # a job that publishes has been refused by now
            return self._layer.repository.identity
        return "", ""

    def refuse_obstacles(self, store: Store, base: Base, paths: Collection[str]) -> None:
        """The source is our own copy, and `prepare` has looked at the layer."""

    def checker(self, store: Store, base: Base) -> Checker:
        if base.settled or self._context.request.dismissal:
            return NoChecks()
        context, tree = self._context, store.commit(base.commit).tree
        return RecipeChecker(
            context.config, self._recipe, self._stage, store, tree, context.job_dir
        )

    def origin_lines(self, fix: Fix | None, *, is_adapted: bool) -> list[str]:
        return message.upstream_status(fix, self._link_to(fix) if fix else "")

    def dismissals(self, cve_ids: Sequence[str], reason: str) -> list[Finding]:
        path = self._recipe.shown(self._recipe.file)
        lines = [
            statuses.status_line(self._recipe, name, reason) for name in filter(is_cve, cve_ids)
        ]
        return [Finding("CVE_STATUS_PROPOSED", path, line, about_code=False) for line in lines]

    def dismiss(self, cve_ids: Sequence[str], committer: str, watch: Watch) -> Published:
        with self._bitbake.area.turn(watch):
            draft = self._layer.drafted or self._draft_status(cve_ids, committer)
            with self._on_probation(draft):
                recipe = self._stage.read(self._name, watch)
                if not all(claims.status_claim(recipe, cve_id) for cve_id in cve_ids):
                    raise _unproved("something else sets another status for the CVE")
        return Published(self._layer.keep_on_a_branch(draft), draft.commit, str(self._layer.root))

    def publish(self, store: Store, base: Base, delivery: Delivery, watch: Watch) -> Published:
        trees = (store.commit(commit).tree for commit in (base.commit, delivery.commits[-1]))
        return self._commit_to_layer(self._proof(store, *trees), delivery, watch)

    def close(self) -> None:
        self._bitbake.area.release(self._context.job_dir.name)

    @cached_property
    def _recipe(self) -> Recipe:
        return Recipe.model_validate_json(self._facts.read_bytes())

    def _proof(self, store: Store, base_tree: str, tree: str) -> PatchProof:
        return PatchProof(self._context, self._recipe, self._stage, store, base_tree, tree)

    def _commit_to_layer(
        self,
        proof: PatchProof,
        delivery: Delivery,
        watch: Watch,
        once_proved: Callable[[LayerCommit], object] = lambda _: None,
    ) -> Published:
        with self._bitbake.area.turn(watch):
            draft = self._layer.drafted or self._draft(proof.store, delivery)
            with self._on_probation(draft):
                if fault := proof.fault(watch, new_patches=draft.patches):
                    raise _unproved(fault)
                once_proved(draft)
        return Published(self._layer.keep_on_a_branch(draft), draft.commit, str(self._layer.root))

    def _folder_for(self, store: Store, fixes: Sequence[Fix], watch: Watch) -> Path | None:
        """Where the fixes apply, if not in the job's source. Needs the area's turn."""
        if self._stage.held != UNPACKED:  # another job has had the area since
            self._stage.provide_source(self._recipe, [], watch)
        return placing.folder_for(store, fixes, self._recipe)

    def _check_request(self) -> None:
        if self._context.request.onto or self._context.request.branch:
            problem = "a recipe's fix goes on its layer's current branch: drop --onto and --branch"
            raise ExecutorError(Code.INVALID_ARGUMENT, problem)
        if dismissal := self._context.request.dismissal:
            statuses.check_reason(dismissal)
        self._bitbake.require_environment()

    @property
    def _commits_to_layer(self) -> bool:
        return not self._context.request.dry_run

    def _allow_for_devtool(self) -> None:
        """devtool's next export would take away a patch that its branch does not have."""
        if checkout := checkout_of(self._build_dir, self._recipe.stem):
            problem = f"{self._recipe.stem} is in your devtool workspace"
            raise ExecutorError(Code.BAD_WORKSPACE, f"{problem}: name it {checkout.name}")

    def _refuse_list_shared_with_devtool(self) -> None:
        """An export of the other recipe would take the patch out of the list, for both."""
        others = export.also_patched(self._recipe, self._destination)
        for checkout in checkouts_in(self._build_dir):
            if checkout.name != self._recipe.compiled_by and any(map(checkout.is_of, others)):
                shared = f"{self._recipe.name} shares {self._destination.file.name}"
                problem = f"{shared} with {checkout.name}, which is in your devtool workspace"
                raise ExecutorError(Code.BAD_WORKSPACE, f"{problem}: finish or reset that first")

    def _adopt(self, recipe: Recipe) -> Recipe:
        """Make these the facts that the job goes by, also after a restart."""
        self._facts.write_text(recipe.model_dump_json())
        self._recipe = recipe
        return recipe

    def _follow_to_source(self, watch: Watch) -> Recipe:
        named = self._recipe
        return self._adopt(named.with_source_of(self._stage.read(named.source_recipe, watch)))

    def _refuse_impossible_checks(self) -> None:
        recipe, config = self._recipe, self._context.config
        if "build" in config.checks and "do_install" not in recipe.build_tasks:
            problem = f"{recipe.name} only unpacks a source for other recipes"
            advice = "name one that compiles it, as gcc does gcc-source's, or give --no-build"
            raise ExecutorError(Code.BAD_WORKSPACE, f"{problem}: {advice}")
        if config.ptest and recipe.has_ptest:
            ptest_image.require_boot(recipe, self._context.sandbox().level)

    @property
    def _layout(self) -> Layout:
        recipe = self._recipe
        return Layout(is_release_archive=recipe.clone is None or recipe.patches_a_library)

    @property
    def _destination(self) -> export.Destination:
        return export.destination_of(self._recipe, self._context.config)

    @cached_property
    def _layer(self) -> Layer:
        is_kas = is_made_by_kas(self._build_dir)
        return Layer(self._destination.layer, self._context.job_dir, is_under_kas=is_kas)

    @contextlib.contextmanager
    def _on_probation(self, draft: LayerCommit) -> Iterator[None]:
        """Only the real layer shows what BitBake makes of a commit. A failure takes it back."""
        if not draft.refusal:
            self._layer.land(draft)
        try:
            if draft.refusal:
                raise ExecutorError(Code(draft.refusal[0]), draft.refusal[1])
            yield
        except Exception as error:
            self._layer.withdraw(draft, error)
            raise

    def _base_without_source(self, claimed: tuple[Finding, ...], purl: str) -> Base:
        settled = "; ".join(finding.message for finding in claimed)
        if settled and self._context.request.dismissal:
            raise ExecutorError(Code.INVALID_ARGUMENT, settled)
        commit = record_base(self._source, self._recipe, with_source=False)
        return Base(commit, findings=claimed, settled=settled, purl=purl)

    def _draft_status(self, cve_ids: Sequence[str], committer: str) -> LayerCommit:
        """A status holds for one version, so it never goes into an include."""
        recipe, request, destination = self._recipe, self._context.request, self._destination
        file = destination.file if destination.is_append else recipe.file.resolve()
        lines = statuses.status_lines(recipe, cve_ids, request.dismissal)
        text = src_uri.with_lines(read_text(file) if file.exists() else "", lines)
        signer = person_of(committer) if request.sign_off else ""
        said = statuses.commit_message(recipe, cve_ids, request.dismissal, signer)
        return self._layer.draft({file: to_bytes(text)}, recipe.own_files, said, committer)

    def _claims(self) -> tuple[Finding, ...]:
        return claims.findings_for(self._recipe, self._context)

    def _remarks(self) -> Iterator[Finding]:
        request, is_kas = self._context.request, is_made_by_kas(self._build_dir)
        if self._context.config.ptest and not self._recipe.has_ptest:
            text = f"{self._recipe.compiled_name} has no ptest, so none ran"
            yield Finding("NO_PTEST", "", text, about_code=False)
        if self._commits_to_layer:
            if others := export.variants_left_out(self._recipe, self._destination):
                text = f"an append does not reach {', '.join(others)}, with the same source"
                yield Finding("VARIANTS_NOT_PATCHED", "", text, about_code=False)
            is_detached = self._layer.repository.head_ref() == "HEAD"
            yield from pin_remarks(is_kas=is_kas, is_detached=is_detached)
        if not request.dry_run:  # a commit on devtool's branch needs an identity too
            has_identity = bool(request.committer.email) or all(self.identity)
            yield from identity_remarks(is_kas=is_kas, has_identity=has_identity)

    def _link_to(self, fix: Fix) -> str:
        """A patch file's id is only its own claim, so nothing is made of it."""
        if fix.url or fix.patch:
            return fix.url
        if fix.commit not in self._links:  # each writing of the commit asks
            recipe, context = self._recipe, self._context
            holders = [*mirrors_for(context.config, context.request), *clones_of(recipe)]
            download = "" if recipe.clone or recipe.patches_a_library else recipe.origin
            self._links[fix.commit] = link_to(fix.commit, holders, download)
        return self._links[fix.commit]

    def _draft(self, store: Store, delivery: Delivery) -> LayerCommit:
        patches = {path.name: path.read_bytes() for path in delivery.patches}
        files = export.files_for(self._recipe, self._destination, patches)
        messages = [store.commit(commit).message for commit in delivery.commits]
        flaw, links = self._context.request.flaw_description, map(self._link_to, delivery.fixes)
        name = export.name_of(self._recipe, self._destination)
        text = message.layer_message(name, delivery, messages, flaw, list(links))
        return self._layer.draft(files, self._recipe.inputs, text, delivery.committer)


def refuse_unworkable(recipe: Recipe) -> None:
    if recipe.external_source:
        problem = f"{recipe.name} is built from {recipe.external_source}: use --repo on that"
    elif recipe.source.resolve() == recipe.folders["WORKDIR"].resolve():
        problem = f"{recipe.name} has no source folder to patch: its S is its WORKDIR"
    else:
        return
    raise ExecutorError(Code.BAD_WORKSPACE, problem)


def _unproved(problem: str) -> ExecutorError:
    return ExecutorError(Code.BAD_PATCH, f"the layer commit was taken back: {problem}")
