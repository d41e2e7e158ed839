"""Uploading, choosing settings, and renaming and removing what was made."""

import gzip
import io
import re

from scipy.io import mmwrite

from tests.browsers import expect


def test_loose_10x_files_are_not_named_after_one_of_them(page, api, cells, tmp_path):
    matrix = io.BytesIO()
    mmwrite(matrix, cells.X.T.astype(int))
    names = {"barcodes.tsv": cells.obs_names, "features.tsv": cells.var_names}
    files = {name: "\n".join(lines).encode() for name, lines in names.items()}
    for name, content in (files | {"matrix.mtx": matrix.getvalue(), "reads.bam": b"x"}).items():
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(content))
    page.goto(page.base)
    page.upload(sorted(tmp_path.iterdir()))
    expect(page.locator("h1")).to_have_text(re.compile("^3 files of"))
    page.press("Rename dataset")
    page.get_by_label("Name", exact=True).fill("Donor 1")
    page.press("Save")
    expect(page.locator("#trail")).to_have_text("Donor 1")

    dataset = re.search(r"ds_\w+", page.url)[0]
    page.press("Delete dataset")
    page.press("Delete")
    expect(page.locator(".drop")).to_be_visible()
    assert api.get(f"/v1/datasets/{dataset}").status_code == 404


def test_a_folder_that_fails_is_read_again_with_a_choice(page, cells, tmp_path):
    (tmp_path / "barcodes.tsv").write_text("\n".join(cells.obs_names))
    for name in ("spliced", "unspliced"):
        mmwrite(tmp_path / f"{name}.mtx", cells.X.T.astype(int))
    page.goto(page.base)
    page.locator("input[webkitdirectory]").set_input_files(tmp_path)
    expect(page.get_by_role("alert")).to_contain_text(f"{tmp_path.name} could not be read")
    expect(page.get_by_role("alert")).to_contain_text("Set “Matrix”")
    page.get_by_label("Matrix").fill("unspliced")
    page.press("Read again")
    expect(page.locator(".lead")).to_contain_text(f"{cells.n_obs} cells")


def test_an_upload_goes_on_while_other_screens_are_shown(page, job, sample_files):
    held = []
    page.route("**/v1/datasets?name=*", lambda route: held.append(route))
    page.goto(page.base)
    for path in sample_files[:2]:
        page.upload(path)
    page.locator(f"a[href$='{job['dataset']}']").click()
    expect(page.locator("#trail")).to_have_text("study.h5ad")
    expect(page.locator("#uploads progress")).to_have_count(2)
    page.button("Cancel").first.click()
    page.go_back()
    expect(page.locator(".drop")).to_be_visible()
    held[1].continue_()
    expect(page.locator(".entries li").first).to_contain_text(re.compile("ctrl_1.*cells"))
    expect(page.locator("#uploads progress")).to_have_count(0)


def test_stored_datasets_are_joined_as_samples(page, api, sample_files):
    for name, path in zip(("first", "second"), sample_files, strict=False):
        api.ready(path, name=name)
    page.goto(page.base)
    page.press("Join as samples…")
    for name in ("first", "second"):
        page.dialog.get_by_label(name, exact=True).check()
    page.get_by_label("Name of the study").fill("Both")
    page.press("Join")
    expect(page.locator(".samples")).to_contain_text("2 samples")


def test_a_wrong_table_or_column_is_removed(page, api, cells, study_h5ad, tmp_path):
    page.open_dataset(api.ready(study_h5ad)["id"])
    table = cells.obs[["type", "donor"]].add_prefix("new_")
    table.to_csv(tmp_path / "wrong.csv", index_label="cell")
    page.locator("input[type=file]").set_input_files(tmp_path / "wrong.csv")
    page.press("Remove the column new_type")
    page.press("Remove")
    expect(page.locator("dl")).not_to_contain_text("new_type")
    expect(page.locator("dl")).to_contain_text("new_donor")
    page.press("Remove wrong.csv")
    page.press("Remove")
    expect(page.locator("dl")).not_to_contain_text("new_")


def test_the_form_shows_what_will_run_and_what_is_wrong(page, job):
    page.open_dataset(job["dataset"])
    page.get_by_text("Options").click()
    correction = page.get_by_label("Correction")
    expect(correction.locator("option:checked")).to_contain_text("False discovery rate")
    page.get_by_label("Preset").select_option(label="As in the paper")
    expect(correction.locator("option:checked")).to_contain_text("Bonferroni")
    with page.expect_response("**/jobs/plan") as planned:
        correction.select_option(label="False discovery rate")
    settings = planned.value.json()["testing"]
    assert (settings["null"], settings["correction"]) == ("pooled", "bh")

    page.get_by_label("Significance level").fill("0")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("“Significance level”")
    page.get_by_label("Number of references").fill("0")
    page.get_by_text("Options").click()
    page.press("Find markers")
    expect(page.get_by_role("alert")).to_contain_text("Number of references")
    expect(page.get_by_label("Number of references")).to_be_focused()


def test_an_analysis_is_run_again_on_a_subset_renamed_and_deleted(page, api, job, cells):
    page.open(job)
    page.press("Settings")
    expect(page.dialog.locator("dl")).to_contain_text("Number of references10")
    page.get_by_text("Run again with changes").click()
    expect(page.get_by_label("Number of references")).to_have_attribute(
        "placeholder", "10 (as before)"
    )
    page.get_by_label("Cells to analyse").select_option("type")
    page.get_by_label("type_0").uncheck()
    page.press("Run again")
    expect(page.locator("dialog")).to_have_count(0)
    page.wait_for_url(lambda url: job["id"] not in url)
    page.colour("type")
    assert sum(page.legend_sizes().values()) == (cells.obs["type"] != "type_0").sum()
    again = page.job
    assert len(api.rows(again, "references")) == 10

    page.press("Rename the analysis")
    page.get_by_label("Name", exact=True).fill("Without type 0")
    page.press("Save")
    expect(page.locator("h1")).to_have_text("Without type 0")
    page.locator("#trail a").click()
    page.press("Delete Without type 0")
    page.press("Delete")
    expect(page.locator(".entries")).not_to_contain_text("Without type 0")
    assert api.get(f"/v1/jobs/{again['id']}").status_code == 404


def test_an_analysis_that_was_running_is_shown_as_finished(page, api, job):
    def as_running(route):
        listed = route.fetch().json()
        listed["items"][0]["status"] = "running"
        route.fulfill(json=listed)

    page.route("**/v1/jobs?dataset=*", as_running)
    page.open_dataset(job["dataset"])
    expect(page.locator(".entries")).to_contain_text("running")
    page.unroute_all(behavior="wait")
    expect(page.locator(".entries")).not_to_contain_text("running")


def test_messages_name_no_route(page, tmp_path):
    page.goto(f"{page.base}/#job=job_gone")
    expect(page.get_by_role("alert")).to_have_text("There is no job 'job_gone'.")
    (tmp_path / "empty.h5ad").touch()
    page.get_by_role("link", name="All datasets", exact=True).click()
    page.upload(tmp_path / "empty.h5ad")
    expect(page.get_by_role("alert")).to_contain_text("empty")
    expect(page.get_by_role("alert")).not_to_contain_text("curl")
