from playwright.sync_api import expect


def test_admin_invites_someone_who_joins_and_is_promoted(stack, page):
    project = stack.project()
    project.sign_in(page)
    page.goto(project.url + "settings/members/")
    page.get_by_role("button", name="Create invitation link").click()
    link = page.locator("#link pre").inner_text()

    page.context.clear_cookies()
    page.goto(link)
    page.get_by_label("Your name").fill("Newcomer")
    page.get_by_label("Email").fill(f"newcomer@{project.slug}.example.com")
    page.get_by_label("Password").fill("correct horse battery")
    page.get_by_role("button", name="Create account").click()
    expect(page).to_have_url(project.url)

    project.sign_in(page)
    page.goto(project.url + "settings/members/")
    page.get_by_label("Role of Newcomer").select_option("admin")
    expect(page.get_by_role("status")).to_contain_text("The role is changed.")
    page.get_by_role("link", name="Audit log").click()
    expect(page.locator("tbody tr").first).to_contain_text("from developer to admin")


def test_key_is_made_used_and_revoked(stack, page):
    project = stack.project()
    project.sign_in(page)
    page.goto(project.url + "settings/keys/")
    page.get_by_label("Name").fill("Exporter")
    page.get_by_role("button", name="Create key").click()
    project.keys["new"] = page.locator("#new-key pre").first.inner_text()
    assert project.api("new").post("/v1/traces", json={"resourceSpans": []}).status_code == 200

    page.get_by_role("row", name="Exporter").get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("row", name="Exporter")).to_contain_text("Revoked")
    assert project.api("new").post("/v1/traces", json={"resourceSpans": []}).status_code == 401
