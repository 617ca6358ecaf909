rule report:
    """Put the studies' sections on one page."""
    input:
        sections=upstream("section/section.html", "acc_section/section.html", "summary/section.html", "acc_summary/section.html"),
    output:
        page=artifact("report/report.html"),
        manifest=artifact("report/manifest.json"),
    log: artifact("report/log.txt")
    threads: plan.cores
    resources: mem_mb=plan.memory_mb, runtime=plan.minutes
    conda: ENVIRONMENT
    shell: plan.command("report")


rule publish:
    """Copy the tables, the figures and the report to the experiment's folder."""
    input: plan.every_job
    output:
        page=plan.result("report.html"),
        marker=plan.marker,
        manifest=f"{plan.publication}/manifest.json",
    log: f"{plan.publication}/log.txt"
    conda: ENVIRONMENT
    shell: plan.command("publish")


rule result_file:
    """Make one table or figure that was asked for by its path, such as results/smoke/tables/main.tex."""
    input: plan.source_of_result
    output: plan.result("{folder,tables|figures}/{name,[^/]+}")
    log: plan.result(".logs/{folder}/{name}.txt")
    conda: ENVIRONMENT
    shell: plan.copy_command
